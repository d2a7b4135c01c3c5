from facet3d.cli import main

main()
