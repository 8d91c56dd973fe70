name: phoenix2014t
