name: slovo
framing: pad  # as in the paper; most clips are portrait
flip: true
