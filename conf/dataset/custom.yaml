name: custom  # in the names of runs and tables
_target_: null  # your function that lists the clips, as module.name; other keys that you add are its arguments
