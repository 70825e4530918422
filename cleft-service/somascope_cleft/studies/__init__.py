"""For outcome studies: how the scores agree with a team's own ratings."""
