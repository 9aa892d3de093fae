const FRAMES_PER_SECOND = 25;
// Frames sent ahead of the server's asking, so that a slow link does not set the frame rate.
const FRAMES_AHEAD = 4;
const LONG_SIDE = 640;

const $ = (selector) => document.querySelector(selector);
const say = document.body.dataset;
const language = document.documentElement.lang;

// The token leaves the address bar and the history. The tab keeps it, so a reload loses nothing.
if (location.hash) {
  sessionStorage.clear();
  sessionStorage.link = location.hash.slice(1);
  history.replaceState(null, "", location.pathname + location.search);
}
addEventListener("hashchange", () => location.reload());

class Problem extends Error {}

const problemFor = (status, message) => new Problem(status === 401 || status === 403 ? say.bad_link : message);

async function call(method, route, body, token = sessionStorage.session) {
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  const response = await fetch(`v1/me/${route}`, { method, headers, body: body && JSON.stringify(body) });
  const answer = await response.json();
  if (!response.ok) throw problemFor(response.status, answer.message);
  return answer;
}

function guarded(work) {
  return async (event) => {
    event?.preventDefault();
    if (document.body.ariaBusy) return;
    document.body.ariaBusy = "true";
    $("#problem").textContent = "";
    try {
      await work();
    } catch (error) {
      $("#problem").textContent = error instanceof Problem ? error.message : say.offline;
      $("#problem").scrollIntoView({ block: "nearest" });
    } finally {
      document.body.ariaBusy = null;
    }
  };
}

function show(stage) {
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== stage;
  for (const item of $("#stages").children) item.ariaCurrent = item.dataset.stage === stage ? "step" : null;
  $(`#${stage} h2`)?.focus({ preventScroll: true });
  scrollTo(0, 0);
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function save(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function keep(receipt) {
  sessionStorage.receipt = JSON.stringify(receipt, null, 2);
}

function finish(outcome) {
  sessionStorage.outcome = outcome;
  delete sessionStorage.session;
  $("iframe").srcdoc = "";
  $("#outcome").textContent = say[outcome];
  show("done");
}

async function welcome() {
  const invitation = await call("GET", `invitation?language=${language}`);
  $("#subject").textContent = invitation.subject_id;
  $("#person").hidden = false;
  if (invitation.kind === "manage") return showData();
  $("#stages").hidden = false;
  return sessionStorage.receipt ? show("camera") : showNotice(invitation);
}

function showNotice({ notice, notice_version, scopes, guardian_below }) {
  const [title, ...paragraphs] = notice.split("\n\n");
  $("#notice-title").textContent = title;
  $("#notice-text").replaceChildren(...paragraphs.map((text) => element("p", {}, text)));
  for (const [value, text] of Object.entries(scopes)) {
    $("#scopes").append(element("label", {}, element("input", { type: "checkbox", name: "scope", value }), text));
  }
  $("#adult").textContent = $("#adult").textContent.replace("${age}", guardian_below);
  $("#signer").hidden = $("#signer").disabled = !guardian_below;
  $("#agreement").onsubmit = guarded(async () => {
    const form = new FormData($("#agreement"));
    const chosen = form.getAll("scope");
    if (!chosen.includes("verify") && !chosen.includes("identify")) throw new Problem(say.pick_one);
    const signed = { signature: form.get("signature"), as_guardian: form.get("signer") === "guardian" };
    keep(await call("POST", "consent", { scopes: chosen, notice_version, language, ...signed }));
    show("camera");
  });
  show("notice");
}

async function showData() {
  const { data, page } = await call("POST", "export");
  $("iframe").srcdoc = page;
  $("#download").onclick = () => save("my-data.json", JSON.stringify(data, null, 2));
  show("data");
}

async function enrol() {
  const video = $("video");
  try {
    video.srcObject = await navigator.mediaDevices.getUserMedia({ video: { facingMode: "user", width: LONG_SIDE } });
  } catch {
    throw new Problem(say.no_camera);
  }
  const help = $("#prompt").textContent;
  try {
    $("#viewer").hidden = false;
    await video.play();
    await stream(video);
    finish("enrolled");
  } finally {
    for (const track of video.srcObject.getTracks()) track.stop();
    $("#viewer").hidden = $("progress").hidden = true;
    $("#prompt").textContent = help;
    $("#start").textContent = say.retry;
  }
}

function stream(video) {
  const scale = Math.min(1, LONG_SIDE / Math.max(video.videoWidth, video.videoHeight));
  const canvas = element("canvas", { width: video.videoWidth * scale, height: video.videoHeight * scale });
  const address = new URL(`v1/me/camera?language=${language}`, location.href.replace(/^http/, "ws"));
  const socket = new WebSocket(address);
  let credit = FRAMES_AHEAD;
  const timer = setInterval(() => {
    if (socket.readyState !== WebSocket.OPEN || credit <= 0) return;
    credit -= 1;
    canvas.getContext("2d").drawImage(video, 0, 0, canvas.width, canvas.height);
    // toBlob waits for an idle moment, which would drop and reorder frames.
    const jpeg = atob(canvas.toDataURL("image/jpeg", 0.88).split(",")[1]);
    socket.send(Uint8Array.from(jpeg, (character) => character.charCodeAt(0)));
  }, 1000 / FRAMES_PER_SECOND);
  return new Promise((resolve, reject) => {
    socket.onopen = () => socket.send(sessionStorage.session);
    socket.onclose = () => reject(new Problem(say.offline));
    socket.onmessage = ({ data }) => {
      const message = JSON.parse(data);
      if (message.type === "next") credit += 1;
      if (message.type === "enrolled") resolve();
      if (message.type === "error") reject(problemFor(message.status, message.message));
      if (message.type === "prompt") {
        $("#prompt").textContent = message.text;
        Object.assign($("progress"), { hidden: !message.steps, max: message.steps || 1, value: message.done });
      }
    };
  }).finally(() => {
    clearInterval(timer);
    socket.close();
  });
}

$("#begin").onclick = guarded(async () => {
  sessionStorage.session ??= (await call("POST", "open", undefined, sessionStorage.link)).token;
  delete sessionStorage.link;
  await welcome();
});
$("#decline").onclick = guarded(async () => {
  keep(await call("POST", "decline", { language }));
  finish("declined");
});
$("#start").onclick = guarded(enrol);
$("#erase").onclick = guarded(async () => {
  if (!confirm(say.confirm_erase)) return;
  keep(await call("POST", "erase"));
  finish("erased");
});
for (const button of document.querySelectorAll(".receipt")) {
  button.onclick = () => save("receipt.json", sessionStorage.receipt);
}

// The link is spent by a press of the button, not by loading the page, which mail scanners do.
guarded(async () => {
  if (sessionStorage.outcome) finish(sessionStorage.outcome);
  else if (sessionStorage.session) await welcome();
  else if (sessionStorage.link) show("welcome");
  else throw new Problem(say.bad_link);
})();
