"""The recipe of the face detector: pictures, collages made of them, and two trainings for each kind of frame."""
