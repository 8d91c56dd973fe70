name: include
