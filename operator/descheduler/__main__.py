from descheduler.cli.main import main

main()
