name: msasl500
framing: crop  # wide videos with the signer in the middle, as in WLASL
