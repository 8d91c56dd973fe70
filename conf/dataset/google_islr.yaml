name: google_islr
