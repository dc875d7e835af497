import sys

from rushlight._cli import main

sys.exit(main())
