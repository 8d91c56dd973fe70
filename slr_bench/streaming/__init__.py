"""Finding signs and their times in a long video or a live source."""
