name: autsl
