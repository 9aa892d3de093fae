// Leads a person through a link or a check. The service says how far they are, so any reload goes on.

import { Camera } from "./camera.js";
import { choices, element, paragraph } from "./dom.js";
import { qrCode } from "./drawings.js";
import { consentForm, noticeText, readForm } from "./notice.js";
import { OwnData, showErased } from "./own-data.js";
import { receiptButton, receiptSummary } from "./receipt.js";
import { Screen } from "./screen.js";

const POLL_MILLISECONDS = 2000;
const STAGES = ["notice", "camera", "receipt"];

export class Flow {
  #screen;
  #service;
  #say;
  #host;
  #progress;

  // The host may give `onOpened(token)`, `onProgress(progress)`, `onErased(receipt)`, `onDone(ending)` and `onPhone`.
  constructor(root, service, say, host) {
    this.#screen = new Screen(root, say, () => this.#showDead());
    this.#service = service;
    this.#say = say;
    this.#host = host;
  }

  start() {
    const screen = this.#screen;
    return screen.guarded(async () => {
      try {
        await this.#resume();
      } catch (error) {
        if (!error.isDead) screen.show("offline", this.#say("not_loaded"), choices(screen.button("retry", () => this.#resume())));
        throw error;
      }
    })();
  }

  stop() {
    this.#screen.stop();
  }

  showErased(receipt) {
    showErased(this.#screen, receipt);
  }

  async #resume() {
    const progress = await this.#service.call("progress");
    this.#progress = progress;
    this.#host.onProgress?.(progress);
    if (!progress.opened) return this.#showWelcome();
    if (progress.kind === "manage") return this.#showOwnData();
    if (progress.ending) return this.#showEnding();
    if (progress.tries_left <= 0) return this.#showEnding("failed");
    if (progress.kind === "enroll" && !progress.signed) return this.#showNotice();
    return this.#showCamera();
  }

  #head(stage) {
    const { kind, subject_id: id } = this.#progress;
    const item = (each) => element("li", { ariaCurrent: each === stage ? "step" : null }, this.#say(`step_${each}`));
    this.#screen.head(
      id && element("p", { className: "soft" }, `${this.#say("for_person")}: `, element("bdi", { id: "subject" }, id)),
      kind === "enroll" && element("ol", { className: "stages" }, ...STAGES.map(item)),
    );
  }

  // A press spends the link. Loading the page does not, since mail scanners do that.
  #showWelcome() {
    const begin = this.#screen.button("begin", async () => {
      this.#service.token = (await this.#service.call("open")).token;
      this.#host.onOpened(this.#service.token);
      await this.#resume();
    });
    const isEnrolment = this.#progress.kind === "enroll";
    this.#screen.show(
      "welcome",
      this.#say(isEnrolment ? "enrol_title" : "data_title"),
      isEnrolment && paragraph(this.#say("what_follows")),
      paragraph(this.#say("welcome")),
      choices(begin),
    );
  }

  #showOwnData() {
    this.#head();
    const onErased = (receipt) => {
      this.#host.onErased(receipt);
      this.showErased(receipt);
    };
    return new OwnData(this.#screen, this.#service, onErased).show();
  }

  async #showNotice() {
    const screen = this.#screen;
    const invitation = await this.#service.call("invitation");
    const [title, ...paragraphs] = invitation.notice.split("\n\n");
    const form = consentForm(invitation, this.#progress.scopes, this.#say);
    const agree = element("button", { id: "agree" }, this.#say("agree"));
    form.append(choices(agree, screen.button("decline", () => this.#decline())));
    form.onsubmit = screen.guarded(() => this.#sign(form, invitation));
    this.#head("notice");
    screen.show("notice", title, noticeText(paragraphs, this.#say), form);
  }

  async #sign(form, invitation) {
    const { missing, agreement } = readForm(form, invitation);
    if (missing) return this.#screen.tell(this.#say(missing));
    try {
      await this.#service.call("consent", { ...agreement, language: this.#say.language });
    } catch (error) {
      if (error.status !== 409) throw error;
      const current = await this.#service.call("invitation");
      if (current.notice_version === invitation.notice_version) throw error;
      await this.#showNotice();
      return this.#screen.tell(this.#say("notice_changed"));
    }
    return this.#resume();
  }

  #showCamera() {
    const screen = this.#screen;
    const { kind, enrolled, tries_left: count } = this.#progress;
    const isEnrolment = kind === "enroll";
    this.#head("camera");
    screen.show(
      "camera",
      this.#say(isEnrolment ? "camera_title" : "verify_title"),
      paragraph(this.#say("camera_help")),
      enrolled && paragraph(this.#say("already_enrolled")),
      element("p", { id: "tries", className: "soft" }, this.#say("tries_left", { count })),
      choices(
        screen.button("start", () => this.#try()),
        isEnrolment && !this.#host.onPhone && screen.button("phone", () => this.#showHandover(), "quiet"),
        screen.button("decline", () => this.#decline(), "quiet", "other_way"),
      ),
      isEnrolment && screen.button("back", () => this.#showNotice(), "plain", "back_to_notice"),
    );
  }

  async #try() {
    let failure;
    let outcome;
    try {
      outcome = await new Camera(this.#say).run(this.#service, this.#screen.root);
    } catch (error) {
      failure = error;
    }
    if (outcome === "other_way") return this.#decline();
    // The last message can be lost, so the service is asked how it went.
    await this.#resume();
    if (failure && !this.#progress.ending) this.#screen.explain(failure);
  }

  async #showHandover() {
    const screen = this.#screen;
    const { rows } = await this.#service.call("handover");
    if (rows.length === 0) return screen.tell(this.#say("no_phone"));
    const back = choices(screen.button("back", () => this.#resume(), "quiet"));
    const help = element("div", {}, paragraph(this.#say("phone_help")), back);
    screen.show("handover", this.#say("phone"), element("div", { className: "beside" }, qrCode(rows, this.#say("qr")), help));
    screen.every(POLL_MILLISECONDS, async () => {
      const progress = await this.#service.call("progress").catch((error) => ({ ending: error.isDead }));
      if (progress.ending) screen.guarded(() => this.#resume())();
    });
  }

  // By a link, declining erases a face that is on record. A check leaves it.
  async #decline() {
    const decline = async () => {
      await this.#service.call("decline", { language: this.#say.language });
      await this.#resume();
    };
    if (this.#service.holder === "check" || !(await this.#service.call("progress")).enrolled) return decline();
    return this.#screen.confirm({ question: "confirm_decline", yes: "erase", onYes: decline, no: "keep", onNo: () => this.#resume() });
  }

  #showEnding(ending = this.#progress.ending) {
    const screen = this.#screen;
    const { kind, receipt, enrolled } = this.#progress;
    const isEnrolment = kind === "enroll";
    const titles = { passed: isEnrolment ? "enrolled" : "verified", declined: "declined", failed: "out_of_tries" };
    const notes = {
      passed: [],
      declined: [isEnrolment && enrolled && this.#service.holder === "check" && "face_kept", isEnrolment && "alternative"],
      failed: [this.#service.holder === "link" && "ask_again", "alternative"],
    };
    const done = () => this.#host.onDone?.(ending);
    const goesOn = this.#service.holder === "check" && !this.#host.onPhone;
    this.#head("receipt");
    screen.show(
      ending === "failed" ? "failed" : "done",
      this.#say(titles[ending]),
      ...notes[ending].filter(Boolean).map((key) => paragraph(this.#say(key))),
      this.#host.onPhone && paragraph(this.#say("close_phone")),
      receipt && paragraph(this.#say("keep_receipt"), "soft"),
      choices(goesOn && screen.button("continue", done), receipt && receiptButton(receipt, screen)),
      receipt && receiptSummary(receipt, this.#say),
    );
    // Only a receipt, or the news of a failure, is worth a pause.
    if (goesOn && !receipt && ending !== "failed") done();
  }

  #showDead() {
    const screen = this.#screen;
    const { holder } = this.#service;
    const canReturn = holder === "check" && !this.#host.onPhone;
    screen.head();
    screen.show(
      "dead",
      this.#say(`dead_${holder}_title`),
      paragraph(this.#say(`bad_${holder}`)),
      choices(canReturn && screen.button("continue", () => this.#host.onDone("expired"))),
    );
  }
}
