name: lsa64
flip: false  # every signer is right-handed, with a colour for each glove
