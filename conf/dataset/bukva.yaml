name: bukva
framing: pad  # the makers' examples are portrait
