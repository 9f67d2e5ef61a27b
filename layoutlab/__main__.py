from layoutlab.cli import main

raise SystemExit(main())
