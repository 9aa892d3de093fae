"""The public surface is deliberate: pinned, typed from the top, and documented."""

import ast
import dataclasses
import inspect
import re
from pathlib import Path

import faceauth

PACKAGE = Path(faceauth.__file__).parent
MANUAL = "".join(page.read_text() for page in PACKAGE.parent.glob("docs/**/*.md"))

EXPORTS = """
ApiKey ApiKeys AuditEntry AuditLog Badge BulkReport Camera CameraError CameraFit CameraInput
ChainReport Challenge Check CheckKind CheckKindName CheckResult CheckStatus Checks Classifier Clip
Clock Concern ConcernName ConsentError ConsentMethod ConsentMethodName Details DeviceError Door
DrillReport DuplicateFaceError DuplicatePair DuplicateReport Ending Enrollment EnrollmentError
Expression FaceAuth FaceAuthError Fit Flaw Home ImageError ImageInput InputError IntegrityError
Invitation Invitee KeyAdmin KeyProvider KeyStatus Link LinkError LinkKind LinkKindName Links
Liveness LivenessLevel LivenessLevelName MasterKeyError ModelError Movements Notice Obligation
PersonStatus PhotoReport PolicyError Progress Prompt Proposal PurgeReport Rate Readable Reason
Receipt RefusedError RequestKind RequestKindName RequestLog RequestStatus RestoredStoreError
Result Role RoleName Roster RosterColumns RosterRow RosterStatus RowReport Scope ScopeName Scopes
ScoreRange Seen SettingValues Settings SettingsError SetupError Smile Step StepName StoreError
SubjectId SyncReport Timing UnavailableError UnconfirmedRestoreError UnknownSubjectError Verdict
View WatchEvent WatchEventKind When attach_photos check_signature enroll export_page expressions
grant_consent hazmat identify read_folders read_roster verify
"""
MEMBERS = """
acting_as allow_duplicate api_keys apply_camera_fit apply_threshold audit authenticate backup
calibrate challenge checks close create decline door drill duplicates enroll enroll_many
enroll_video erase export expression find_unnecessary fit_subspace grant_consent hold identify
import_keys issue_badge keys leave_out_steps links load_models mark_visitor measure_camera notice
obligations people person purge rebuild_ledger recover release requests reset_camera restore
resume revoke_badge set_details set_end settings suspend sync threshold unlock unmark_visitor
verify verify_badge verify_many watch withdraw write_report
"""


def public(names):
    return sorted(name for name in names if not name.startswith("_"))


def exported():
    return [getattr(faceauth, name) for name in faceauth.__all__]


def methods_of(kind):
    """Those that faceauth itself defines, with the functions behind properties."""
    for name in public(vars(kind)):
        member = getattr(kind, name)
        member = member.fget if isinstance(member, property) else member
        if inspect.isroutine(member) and member.__module__.startswith("faceauth"):
            yield member


def annotations_of(thing):
    if inspect.isroutine(thing):
        return list(inspect.get_annotations(thing).values())
    if not inspect.isclass(thing):
        return []
    found = [each for method in methods_of(thing) for each in annotations_of(method)]
    if dataclasses.is_dataclass(thing):
        found += [field.type for field in dataclasses.fields(thing) if field.name[0] != "_"]
    return found


def test_the_exports_are_pinned():
    assert sorted(faceauth.__all__) == EXPORTS.split()


def test_the_members_of_faceauth_are_pinned_and_in_the_manual(make):
    members = public(dir(make()))
    assert members == MEMBERS.split()
    assert [name for name in members if not re.search(rf"[`.]{name}\b", MANUAL)] == []


def test_every_type_in_a_public_signature_is_exported():
    defined = {
        node.name
        for path in PACKAGE.rglob("*.py")
        for node in ast.parse(path.read_text()).body
        if isinstance(node, ast.ClassDef)
    }
    annotations = [each for thing in exported() for each in annotations_of(thing)]
    used = set(re.findall(r"\b[A-Z]\w+", repr(annotations)))
    assert (used & defined) - {*faceauth.__all__, *faceauth.expressions.__all__} == set()


def test_every_method_of_a_home_has_a_docstring(make):
    auth = make()
    parts = [auth.audit, auth.requests, auth.keys, auth.api_keys, auth.links, auth.checks]
    kinds = {type(auth), faceauth.Door, *map(type, parts)}
    methods = [method for kind in kinds for method in methods_of(kind)]
    assert [method.__qualname__ for method in methods if not method.__doc__] == []


def test_at_most_ten_modules_stand_at_the_top():
    assert len(list(PACKAGE.glob("*.py"))) <= 10
