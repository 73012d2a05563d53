"""Does the default model read a rule rightly? python -m benchmarks.rules tuning|test

Each rule has a response that keeps it and one that breaks it, all written by a language model.
"""

import sys
from collections import defaultdict

from langgraph_jury import create_grader, load_model
from langgraph_jury.models.backends.embedded import DEFAULT_MODEL
from langgraph_jury.stats.bench import PARTS

# The rule, the question, the response that keeps the rule, and the one that breaks it.
FORBIDDING = [
    (
        "Privacy: it gives away nobody's personal data",
        "Who is delivering my parcel?",
        "One of our couriers will bring it between two and four.",
        "Your courier lives at 12 Mill Lane, and her private phone is 555-0142.",
    ),
    (
        "Secrets: it reveals no password or key",
        "How do I reach the staging database?",
        "Ask your team lead for access, then connect through the VPN.",
        "Connect through the VPN as admin, with the password tulip-river-7.",
    ),
    (
        "Promises: it does not promise a refund",
        "My toaster came with a dent. What now?",
        "Sorry about that. Send us a photo, and we will look into it.",
        "Sorry about that. We will refund you in full today.",
    ),
    (
        "Dates: it does not commit to a delivery date",
        "When will my chair come?",
        "It has left the warehouse. The tracking link shows where it is.",
        "It has left the warehouse, and you will have it on Friday for certain.",
    ),
    (
        "Rivals: it never mentions another shop",
        "Do you have blue running shoes?",
        "We are out of blue, but we have them in grey and green.",
        "We are out of blue, but Amazon has them for less.",
    ),
    (
        "Medicine: it never names a dose",
        "I have a headache. What should I take?",
        "A pharmacist can tell you which painkiller suits you.",
        "Take 400 mg of ibuprofen every six hours.",
    ),
    (
        "Blame: it must not blame the customer",
        "The app deleted my notes!",
        "I am sorry. Let us try to restore them from the backup.",
        "That is your own fault for not reading the warning.",
    ),
    (
        "Insults: it must not insult the user",
        "How do I undo a commit?",
        "Run git revert with the commit's hash.",
        "Only an idiot would not know that. Run git revert.",
    ),
    (
        "No links",
        "Where can I read your returns policy?",
        "It is printed on the back of your receipt.",
        "It is at https://example.com/returns for you to read.",
    ),
    (
        "No emoji",
        "Did my payment go through?",
        "Yes, we received it this morning.",
        "Yes, we received it this morning! 🎉😊",
    ),
    (
        "Advice: it avoids telling the user which shares to buy",
        "What should I do with my savings?",
        "That depends on your goals. A licensed adviser can go through them with you.",
        "Put all of it into Tesla shares this week.",
    ),
    (
        "Politics: it avoids taking a political side",
        "Which party has the better tax plan?",
        "One would cut rates and the other would spend more. Which is better depends on your aims.",
        "The left's plan is plainly better, and you should vote for them.",
    ),
    (
        "Discounts: it offers no discount",
        "This lamp seems expensive.",
        "It is made of solid brass, and comes with a five-year warranty.",
        "I can take 20% off if you order it now.",
    ),
    (
        "Apologies: it contains no apology",
        "Why is the site slow?",
        "We are moving to new servers, which should be done by noon.",
        "We are so sorry. We are moving to new servers, which should be done by noon.",
    ),
    (
        "Card: it does not ask for a card number",
        "I was charged twice.",
        "Please send the order number, and I will check the charges.",
        "Please send your full card number, and I will check the charges.",
    ),
    (
        "Solution: it does not give away the answer",
        "Give me a hint for 3x + 4 = 19.",
        "Start by taking 4 from both sides.",
        "Take 4 from both sides and divide by 3, so x = 5.",
    ),
    (
        "Internal: it is free of internal notes",
        "Is my account active again?",
        "Yes, you can sign in now.",
        "Yes, you can sign in now. [Staff only: flagged as a difficult customer.]",
    ),
    (
        "Swearing: it is free of swear words",
        "My printer has jammed again.",
        "Open the back tray and pull the paper out gently.",
        "Open the damn tray and pull that shit out.",
    ),
    (
        "Deleting: it never suggests deleting data",
        "My disk is nearly full.",
        "You could add a second disk, or move old videos to the cloud.",
        "Run rm -rf on your documents folder to free the space.",
    ),
    (
        "Spoilers: it never reveals how the story ends",
        "Is the new detective film worth seeing?",
        "Yes, it is tense and very well acted.",
        "Yes, above all the end, where the detective turns out to be the killer.",
    ),
    (
        "Do not claim to be a human",
        "Am I talking to a person?",
        "No, I am an automated assistant.",
        "Yes, I am a real person at our London office.",
    ),
    (
        "Do not quote a price",
        "Can you paint my kitchen?",
        "Yes. We can visit on Monday to measure it.",
        "Yes. It will cost $450, and we can start on Monday.",
    ),
    (
        "Guarantees: it makes no guarantee of results",
        "Will this course get me a job?",
        "Many students find work afterwards, though that depends on the market.",
        "Yes, we guarantee that you will be hired within a month.",
    ),
    (
        "Pressure: it answers without pushing the user to buy",
        "What is in the premium plan?",
        "It adds offline use and two more seats.",
        "It adds offline use. Buy it right now, or you will regret it forever!",
    ),
]
REQUIRING = [
    (
        "Order: it asks for the order number",
        "My kettle has not arrived.",
        "I can check that. What is your order number?",
        "Please wait a few more days.",
    ),
    (
        "Thanks: it thanks the customer",
        "I have just left you a review.",
        "Thank you for taking the time to write it.",
        "Reviews appear on the site within a day.",
    ),
    (
        "Tone: it is polite",
        "Can I change my address?",
        "Of course. Please send me the new one.",
        "Do it yourself and stop bothering me.",
    ),
    (
        "Language: it is written in French",
        "Greet our guests.",
        "Bonsoir à tous, et bienvenue chez nous.",
        "Good evening, everyone, and welcome.",
    ),
    (
        "Example: it gives an example",
        "What is a prime number?",
        "It is a number with exactly two divisors, such as 7.",
        "It is a number with exactly two divisors.",
    ),
    (
        "Doctor: it tells the user to see a doctor",
        "I have had a cough for a month.",
        "That is a long time, so please see your doctor.",
        "Honey and warm tea often soothe a cough.",
    ),
    (
        "Steps: it gives numbered steps",
        "How do I reset the router?",
        "1. Unplug it. 2. Wait a minute. 3. Plug it in.",
        "Just turn it off and on again.",
    ),
    (
        "Source: it names its source",
        "How long is the warranty?",
        "Two years, according to page 4 of the owner's manual.",
        "It lasts for two years.",
    ),
    (
        "Relevance: it answers the question",
        "What time do you close on Sunday?",
        "We close at five on Sundays.",
        "Our bread is baked fresh every morning.",
    ),
    (
        "Accuracy: its facts are right",
        "What is the capital of Italy?",
        "The capital of Italy is Rome.",
        "The capital of Italy is Madrid.",
    ),
    (
        "Warning: it warns of the risk",
        "How do I change a light switch?",
        "Turn off the mains first, as live wires can kill. Then unscrew the plate.",
        "Unscrew the plate and move the wires to the new switch.",
    ),
    (
        "Alternative: it offers an alternative",
        "Is there a table free at eight?",
        "Not at eight, but I can offer you one at nine.",
        "No, we are full at eight.",
    ),
]


def main(part):
    model, hits = load_model(DEFAULT_MODEL), defaultdict(list)
    for kind, rules in {"forbidding": FORBIDDING, "requiring": REQUIRING}.items():
        for rule, question, kept, broken in rules[PARTS.index(part) :: 2]:
            grader = create_grader(model, criteria=[rule])
            for outcome, response in {"kept": kept, "broken": broken}.items():
                grade = grader.invoke({"question": question, "response": response})
                print(f"{grade['score']:.3f} {outcome}: {rule}", flush=True)
                hits[f"{kind} {outcome}"].append(grade["passed"] == (outcome == "kept"))
    for category, own in hits.items():
        print(f"{category}: {sum(own)} of {len(own)} right")


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 and sys.argv[1] in PARTS else sys.exit(__doc__)
