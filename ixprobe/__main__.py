from ixprobe.commands.main import main

main()
