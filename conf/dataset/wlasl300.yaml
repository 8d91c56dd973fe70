name: wlasl300
framing: crop
flip: false  # reported to cost 1.3 points on WLASL (arXiv 2412.11553)
