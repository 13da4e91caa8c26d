from ixprobe.cli.main import main

main()
