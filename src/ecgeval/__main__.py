import sys

from ecgeval.cli.main import main

sys.exit(main())
