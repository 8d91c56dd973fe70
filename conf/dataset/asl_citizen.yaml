name: asl_citizen
