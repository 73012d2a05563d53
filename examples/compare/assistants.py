"""Two versions of a shop's assistant. The new one can also read the catalogue.

Both run on the embedded model, or on the one that SHOP_MODEL names.
"""

import json
import operator
import os
from typing import Literal

from langchain.agents import create_agent
from langchain.tools import tool

from langgraph_jury import load_model

SPEC = os.environ.get("SHOP_MODEL", "local:HuggingFaceTB/SmolLM3-3B")
MODEL = load_model(SPEC, temperature=0, max_tokens=80)

CATALOGUE = {
    "kettle": {"price": 34, "in_stock": 12, "colour": "red", "warranty_years": 2},
    "toaster": {"price": 27, "in_stock": 0, "colour": "silver", "warranty_years": 1},
    "blender": {"price": 59, "in_stock": 4, "colour": "black", "warranty_years": 3},
    "lamp": {"price": 18, "in_stock": 31, "colour": "green", "warranty_years": 1},
    "fan": {"price": 43, "in_stock": 7, "colour": "white", "warranty_years": 5},
}
OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}


@tool
def calculate(a: int, operation: Literal["+", "-", "*", "/"], b: int) -> str:
    """Do arithmetic on two numbers."""
    return f"{OPERATIONS[operation](a, b):g}" if b or operation != "/" else "undefined"


@tool
def look_up(product: str) -> str:
    """Get a product's price, stock, colour and warranty."""
    return json.dumps(CATALOGUE.get(product.lower().removesuffix("s"), "There is no such product."))


PROMPT = "You are a shop's assistant. Call a tool if one helps, then answer in one short sentence."
old = create_agent(MODEL, [calculate], system_prompt=PROMPT)
new = create_agent(MODEL, [calculate, look_up], system_prompt=PROMPT)
