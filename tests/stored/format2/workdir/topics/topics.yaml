# Rename, delete or add topics. A new one needs only a name. To merge two, put their examples under one.
# Keep each id as it is, so that trends stay comparable. Words under `ignore`, such as brands, decide no topic.
format_version: 1
encoder: sentence-transformers/all-MiniLM-L6-v2
ignore: []
topics:
- id: customer-and-waited
  name: customer and waited
  examples:
  - Customer service hung up on me twice.
  - Delivery was a week late and nobody bothered to tell me.
  - I left feeling completely restored.
  - We had to wait forty minutes to check in, which was poor.
  - Ordered it for my mother's birthday.
  - we left after one night and they refused a refund
  - Room service was slow and the soup came cold.
  - I went to the 3D showing.
  - The customer service was disgraceful.
  - One night, standard single.
  - The update made it even worse.
  - We've already booked again.
  - It arrived two weeks late with the tank smashed.
  - Bed bugs.
  - walked out after an hour.
  - No apology, no discount.
  - After an appalling seven week wait it came back still broken.
  - I set it up in the hallway.
  - Delivery missed the date by ten days.
  - Some staff were sweet and others seemed bored.
- id: battery-life
  name: battery life
  examples:
  - The battery is dreadful.
  - It heats up in no time.
  - Chewed up two cables and the fringe of my favourite rug.
  - But the machine jams every few days and takes forever to unclog.
  - The battery swelled up and bent the case after five months.
  - A handy gadget that keeps the place looking tidy.
  - It ruins every walk.
  - The machine itself has been flawless.
  - It stays open until two.
  - The battery is poor as well.
  - The strap tore off in the first week and my tablet hit the pavement.
  - The suction is pathetic and the motor smells of burning.
  - Top marks all round.
  - hate that the battery can't survive two lectures.
  - I run it every other day.
  - Charming old building with bags of character.
  - battery gives out after 25 minutes.
  - Cleaning is passable.
  - However, the mattress sagged badly and the heating clanked all night.
  - The power cord is frustratingly short.
- id: price-and-delicious
  name: price and delicious
  examples:
  - Not worth the price.
  - The food was gorgeous too.
  - I am delighted.
  - An expensive mistake.
  - Dull, ugly and endless.
  - Please don't buy it.
  - Tasty food at a very fair price.
  - Third viewing and it keeps getting better.
  - Instant noodles would have been better.
  - This is dangerous, cheaply made trash.
  - The whole stay was a delight.
  - It feels much cheaper than the photos suggest.
  - he adores it.
  - There were lumps of pork at the bottom of my soup.
  - Not worth the money.
  - Exactly what I hoped for.
  - Overhyped and overpriced.
  - It is a very handsome design.
  - I ate the seafood special on Tuesday.
  - Total waste of money.
- id: water-and-loud
  name: water and loud
  examples:
  - The noise spoiled the whole trip.
  - Terrible pacing, terrible dialogue.
  - the jug dribbles everywhere when you pour.
  - The worst appliance I've ever had.
  - It steals every idea from better films and ruins them all.
  - The beep at the end is shrill and can't be turned off.
  - My books were soaked after ten minutes of drizzle.
  - The finale makes no sense.
  - The fan noise is unbearable.
  - The water tank is awkward to fill.
  - The villain is admittedly a weak cardboard cutout.
  - I make two mugs each morning.
  - Some of the dialogue is mumbled and hard to follow.
  - That one quit after four miserable, watery cups.
  - The gulls make a terrible noise at dawn.
  - It forgets the map every week and wanders about like it's lost.
  - The opening scene is genuinely thrilling.
  - I end up microwaving it, which is ridiculous.
  - All noise and no heart.
  - The story is incoherent.
no_topic:
- - absolute garbage.
  - Bitterly disappointed.
  - Poor effort.
  - Dreadful way to treat poeple.
  - Totally unacceptible.
  - Poor value.
  - Slow, messy and badly designed.
  - The cat has no opinion 🐈
  - Disgraceful.
  - What I got was a depressing view of the bins.
