name: msasl200
framing: crop  # wide videos with the signer in the middle, as in WLASL
