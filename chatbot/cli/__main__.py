"""For launchers that start a module: `accelerate launch -m chatbot.cli train ...`."""

from chatbot.cli import main

main()
