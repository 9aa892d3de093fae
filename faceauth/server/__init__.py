"""The HTTP service and the enrolment page. They call `FaceAuth` and hold no rules of their own."""
