"""A short story that must use every concept."""

import os

from langgraph_jury import create_writer

model = os.environ.get("LANGGRAPH_JURY_MODEL", "local:HuggingFaceTB/SmolLM2-1.7B-Instruct")
result = create_writer(model).invoke({"concepts": ["ferry", "kettle", "climb", "owl", "lantern"]})
print(result["text"] or result["error"])
print("Missing:", ", ".join(result["missing"]) or "nothing")
