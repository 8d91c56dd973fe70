name: include50
