"""What differs between kinds of recognition: targets, loss and scoring."""
