// The API's codes in plain words. `advice` says what to do.

const entry = (text, tone, advice) => ({ text, tone, advice });

export const STAGES = {
  enrolled: "Enrolled",
  consented: "Agreed, no face yet",
  invited: "Invited",
  link_expired: "Link expired",
  declined: "Declined",
};

const STATUSES = {
  active: entry("Active", "good", "Face recognition works for this person."),
  invited: entry("Invited", "info", "They have not answered their link yet."),
  link_expired: entry("Link expired", "warn", "They did not answer in time. An admin can invite them again."),
  declined: entry("Declined", "plain", "They chose the alternative, and use the other way in."),
  not_enrolled: entry("Not enrolled", "warn", "No face is stored. An admin can send them a link."),
  no_consent: entry("No consent", "plain", "No consent is in force. If they ask, an admin can send them a link."),
  outdated_template: entry("Must enrol again", "warn", "The model has changed. An admin can send them a link."),
  expired: entry("Ended", "plain", "Their access has ended. If they are back, an admin must change any end date and invite them."),
  suspended: entry("Suspended", "bad", "Every door refuses them until an admin resumes them."),
  held: entry("Legal hold", "bad", "Their data is kept, and every door refuses them. Ask the privacy officer."),
};

export const CONCERNS = {
  locked: entry("Locked out", "bad", "Too many attempts failed. Check who they are, then unlock them."),
  often_refused: entry("Often refused", "warn", "Three of their last ten attempts failed. A new enrolment usually helps."),
  weak: entry("Weak enrolment", "warn", "They were enrolled from fewer than three photos. A link adds more."),
  expiring: entry("Expires soon", "warn", "Their access stops within 30 days, unless they use it or its end date moves."),
  outdated: entry("Old model", "warn", "They were enrolled with another model, and need a new link."),
  needs_consent: entry("Needs new consent", "warn", "The terms have changed since they agreed. They need a new link."),
};

const OUTCOMES = {
  match: entry("Accepted", "good"),
  no_match: entry("Face did not match", "bad", "Check who they are. If it keeps happening, they should enrol again."),
  ambiguous: entry("Too like someone else", "warn", "They should give their ID or badge at the door."),
  no_face: entry("No face in view", "warn", "They should look straight at the camera."),
  multiple_faces: entry("Several faces in view", "warn", "Others should stand back."),
  low_quality: entry("Poor picture", "warn", "They should face the camera in even light."),
  unreadable: entry("Picture unreadable", "warn", "Have the door's camera checked."),
  spoof: entry("Did not look live", "bad", "It may have been a photo or a screen. Ask whether it was them."),
  challenge_failed: entry("Movements not completed", "warn", "They should make each movement fully, one at a time."),
  cannot_tell: entry("No colour in the picture", "warn", "The door needs more light."),
  invalid_challenge: entry("Took too long", "warn", "They should start again."),
  no_consent: entry("No consent for this check", "warn", "If they want it, an admin can send them a link."),
  not_enrolled: entry("Not enrolled", "warn", "An admin can send them a link."),
  outdated_template: entry("Enrolled with an old model", "warn", "An admin can send them a link."),
  invalid_badge: entry("Badge not valid", "warn", "They should scan it again, or get a new one."),
  expired: entry("Access had ended", "warn", "If they should have access, an admin must change the end date."),
  suspended: entry("Suspended", "bad", "Only an admin can resume them."),
  held: entry("Under a legal hold", "bad", "Ask the privacy officer."),
  throttled: entry("Too many attempts", "warn", "They can wait a moment, or you can unlock them."),
  locked: entry("Locked at this door", "bad", "Check who they are, then unlock them."),
};

const CAUSES = {
  too_small: entry("Too far away", "warn", "They should stand closer."),
  cut_off: entry("Face partly out of view", "warn", "They should stand in the middle. Check the camera's height."),
  too_dark: entry("Too dark", "warn", "They should face the light. If others have this too, light the door."),
  too_bright: entry("Too bright", "warn", "They should step out of the glare."),
  washed_out: entry("Picture washed out", "warn", "Clean the lens, and look for light from behind."),
  blurred: entry("Picture blurred", "warn", "They should hold still for a moment."),
  turned: entry("Head turned away", "warn", "They should face the camera."),
  patterned: entry("Pattern over the face", "warn", "Use a photo taken directly, not a scan or a copy."),
  unclear: entry("Face covered or unclear", "warn", "They should uncover their face."),
  passive: entry("Looked like a photo or a screen", "bad", "Ask whether it was them. If so, they should step back into even light."),
  animated: entry("Looked like an animated photo", "bad", "Ask whether it was them. If not, tell security."),
  person_changed: entry("The person changed midway", "bad", "Ask whether it was them. If not, tell security."),
  wrong_step: entry("Made the wrong movement", "warn", "They should relax their face between the movements."),
  steps_missing: entry("Not all movements were seen", "warn", "They should move slowly. An admin can leave out one that they cannot do."),
  turn_unproven: entry("Did not turn far enough", "warn", "They should turn until the camera can see their ear."),
  broken_track: entry("Left the picture", "warn", "They should stay in view until the end."),
};

const unknown = (code) => entry(code.replaceAll("_", " "), "plain");

export const status = (code) => STATUSES[code] ?? unknown(code);
export const concerns = (codes) => Object.keys(CONCERNS).filter((code) => codes.includes(code)).map((code) => CONCERNS[code]);
export const outcome = (code, cause = code) => CAUSES[cause] ?? OUTCOMES[code] ?? unknown(code);

export const number = (count) => count.toLocaleString("en");
export const count = (n, one, many = `${one}s`) => `${number(n)} ${n === 1 ? one : many}`;
export const headcount = (n) => count(n, "person", "people");

// The API gives the site's local time, which is shown as it is, wherever the browser is.
const DAY = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeZone: "UTC" });
export const day = (iso) => iso && DAY.format(new Date(iso.slice(0, 10)));
export const time = (iso) => iso.slice(11, 16);
export const moment = (iso) => iso && `${day(iso)}, ${time(iso)}`;
