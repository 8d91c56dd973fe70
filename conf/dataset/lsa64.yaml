name: lsa64
framing: squeeze  # some signs reach well outside the middle square
flip: false  # every signer is right-handed, with a colour for each glove
