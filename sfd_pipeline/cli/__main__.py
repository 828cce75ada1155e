import sys

from sfd_pipeline.cli import main

sys.exit(main())
