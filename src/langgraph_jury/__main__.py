"""`python -m langgraph_jury`."""

from langgraph_jury.cli.app import main

if __name__ == "__main__":
    main()
