import sys

from paddle_beam.cli import main

sys.exit(main())
