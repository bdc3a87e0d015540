"""Ages from video: reading frames, following each face through them, and drawing the result."""
