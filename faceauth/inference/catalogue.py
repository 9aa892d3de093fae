"""The model files, as their publishers name and serve them."""

from dataclasses import dataclass

_ZOO = "https://github.com/opencv/opencv_zoo/raw/966be4cb6eefc2a4f586ed0581bf4bbaa2533070/models"

_ANTI_SPOOFING = "https://github.com/yakhyo/face-anti-spoofing/releases/download/weights"


@dataclass(frozen=True, slots=True)
class ModelFile:
    role: str
    name: str
    sha256: str
    licence: str
    urls: tuple[str, ...]


def _from_opencv(role: str, project: str, name: str, sha256: str, licence: str) -> ModelFile:
    urls = (
        f"https://huggingface.co/opencv/{project}/resolve/main/{name}",
        f"{_ZOO}/{project}/{name}",
    )
    return ModelFile(role, name, sha256, licence, urls)


DETECTOR = _from_opencv(
    "detector",
    "face_detection_yunet",
    "face_detection_yunet_2023mar.onnx",
    "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
    "MIT",
)
EMBEDDER = _from_opencv(
    "embedder",
    "face_recognition_sface",
    "face_recognition_sface_2021dec_int8bq.onnx",
    "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
    "Apache-2.0",
)
LANDMARKS = ModelFile(
    "landmarks",
    "face_landmark.tflite",
    "1055cb9d4a9ca8b8c688902a3a5194311138ba256bcc94e336d8373a5f30c814",
    "Apache-2.0",
    (
        "https://storage.googleapis.com/mediapipe-assets/face_landmark.tflite?generation=1676316347980492",
    ),
)
PASSIVE = tuple(
    ModelFile("passive liveness", name, sha256, "Apache-2.0", (f"{_ANTI_SPOOFING}/{name}",))
    for name, sha256 in (
        ("MiniFASNetV2.onnx", "b32929adc2d9c34b9486f8c4c7bc97c1b69bc0ea9befefc380e4faae4e463907"),
        ("MiniFASNetV1SE.onnx", "ebab7f90c7833fbccd46d3a555410e78d969db5438e169b6524be444862b3676"),
    )
)
MATCHING = (DETECTOR, EMBEDDER)
LIVENESS = (LANDMARKS, *PASSIVE)
