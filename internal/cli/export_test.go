package cli

var Commands = commands
