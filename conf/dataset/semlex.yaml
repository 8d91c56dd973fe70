name: semlex
