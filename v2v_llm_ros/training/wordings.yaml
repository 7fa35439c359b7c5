# The grammar that the reader is trained on; wordings.py expands it.
# (a|b) picks one, <name> expands a rule, and {key=value} records what the wording means.
# `N` is a number, `@` a pair of numbers and `%` a list of pairs.

question:
  - <opening> <at>{kind=at} <closing>
  - <opening> <at>{kind=at} <closing>
  - <opening> <behind_place>{kind=behind} <closing>
  - <opening> <behind_place>{kind=behind} <closing>
  - <opening> <behind_named>{kind=behind} <closing>
  - <opening> <behind_named>{kind=behind} <closing>
  - <opening> <behind_named>{kind=behind} <closing>
  - <opening> <towards>{kind=towards} <closing>
  - <opening> <notable>{kind=notable} <closing>
  - <opening> <notable>{kind=notable} <closing>
  - <opening> <plan>{kind=plan} <closing>
  - <opening> <plan>{kind=plan} <closing>
  - <opening> <directed_plan>{kind=plan} <closing>
  - <opening> <other>{kind=none} <closing>
  - <opening> <other>{kind=none} <closing>
  - <opening> <near_miss>{kind=none} <closing>
  - <opening> <near_miss>{kind=none} <closing>

opening:
  - ""
  - ""
  - ""
  - ""
  - ""
  - (hey|hi|hello|ok|okay|so|um|yo|please|pls|quick question|quick check|excuse me|sorry|question|query|alright|right so|hmm|good morning|just curious|one more thing|urgent|request)
  - (can you|could you|would you|will you|please|kindly|could you please|can u|can someone|can anyone) (tell me|check|confirm|let me know|say|find out|verify|advise|help)
  - (i am|this is|i'm) (cav_ego|cav_1|ego|cav1|the ego vehicle)
  - (i wonder|i'd like to know|i need to know|i want to know|just checking|not sure but|before i move|before i pull out|before i overtake|before i commit|i'm about to merge|i am changing lanes|i'm backing up)
  - (my lidar is (noisy|flaky|dirty)|i can't see well|visibility is poor|it's (foggy|dark|raining)|traffic is (heavy|dense|tight)|it's busy here|using the (shared|fused|other cars') (data|view|perception)|according to the other vehicles|based on what everyone sees)
closing:
  - ""
  - ""
  - ""
  - ""
  - ""
  - ""
  - (please|thanks|pls|thank you|right now|now|at the moment|currently|asap|for me|quickly|mate|cheers|or not|if any|in my frame|at present|thx|if you can|yes or no|at all)

anything: [anything, anything, something, an object, any object, any objects, a car, any vehicle, a vehicle, an obstacle, any obstacles, someone, anyone, anybody, stuff, a road user, a pedestrian, any traffic, a hazard, smth, any detections, a target, an obstruction]
more: [<anything>, <anything>, anything else, something else, another (car|vehicle|object|obstacle), other (cars|objects|vehicles|traffic|road users), more (cars|traffic|objects), a second (car|vehicle), any (hidden|occluded|unseen|concealed) (objects|cars|hazards|obstacles)]
is_there: [is there, is there, is there, are there, do you see, can you see, do you detect, does anyone see, do we have, have you got, got, did you spot, are you picking up, is, could there be, might there be, check for, look for, scan for, check if there is, whether there is, if there's, report, do the sensors show, has anyone detected, does the lidar show, will i find, ""]
what_is: [what is, what's, whats, what lies, who is, what do you see, what have we got, tell me what is, show me what's, what exists, identify what is, report what is, list what's, find what is, what can you detect, what sits, describe what is]
empty: [clear, free, empty, occupied, blocked, taken, vacant, open, obstructed, unoccupied, in use, free space, clear of obstacles, free of objects, occupied by anything]
spot: ["", "", the location, the location, the point, the position, the spot, location, point, position, coordinates, coords, the coordinate, pos, loc, the cell, grid cell, the space, the area, xy, the place, this spot, the patch of road]

unit0: ["", "", "(m|meters|metres|meter|metre|mtrs){unit0=m}", "(m|meters|metres){unit0=m}", "(ft|feet|foot){unit0=ft}", "(ft|feet){unit0=ft}", "(yd|yds|yards|yard){unit0=yd}", "(cm|centimeters|centimetres){unit0=cm}", "(km|kilometers|kilometres){unit0=km}", "(inches|inch){unit0=in}", "(miles|mile){unit0=mi}"]
unit_note: ["", "", "", "", "", "(|in|units are|all in|measured in|values in|that's in) <unit0>"]
role:
  - "(ahead|forward|in front|ahead of me|in front of me|up the road|forwards|straight ahead|down the road|further on|to the front|out front|up){role=ahead}"
  - "(behind|behind me|back|to the rear|backwards|behind us|rearward|in back of me){role=behind}"
  - "(left|to the left|to my left|on my left|leftward|on the left|off to the left|left of me|over to my left){role=left}"
  - "(right|to the right|to my right|on my right|rightward|on the right|off to the right|right of me|over to my right){role=right}"
role_first: ["(x|x =|x=|x of|forward|ahead|longitudinal|x is|fwd){role=ahead}", "(y|y =|y=|y of|left|lateral|y is){role=left}", "right{role=right}", "(back|behind by){role=behind}"]
distance: ["(|||about|roughly|around|approx) N <unit> <role>", "(|||about) N <unit> <role>", "<role_first> N <unit>"]
place:
  - "@ <unit_note>"
  - "@ <unit_note>"
  - "@"
  - "<distance> (and|||then) <distance> <unit_note>"
  - "<distance> (and||) <distance>"
  - "(x|x =|x=){role=ahead} N <unit> (|and) (y|y =|y=){role=left} N <unit> <unit_note>"
  - "<distance>"
  - "N <unit>{role=ahead} (|by|and) N <unit>{role=left}"
at_place: ["(at|at|at|on|in|near|around|located at|sitting at|by|present at|over at|occupying|parked at|standing at|right at|) <spot> <place>", "(at|) <place>"]

at:
  - <is_there> <anything> <at_place>
  - <is_there> <anything> <at_place>
  - <what_is> <at_place>
  - (is|check if|confirm|whether|verify that|tell me if|see if) <spot> <place> (|is) <empty>
  - <spot> <place> (<empty>|<anything> there|what's there|is something there|status|occupancy)
  - (check|probe|inspect|query|scan|look at|examine|test|occupancy of|occupancy at|status of|occupancy check|ping|determine the occupancy of|lookup) <spot> <place>
  - (does|do) <anything> (occupy|exist at|sit at|cover|overlap|block) <spot> <place>
  - (would i hit|will i bump into|would i find) <anything> <at_place>
  - (i think i saw|i got|there may be|i have) (something|a blip|a return|a ghost|a reflection) <at_place> (is it real|anything there|can you confirm)
  - (i want to|can i|i'd like to) (park|stop|pull over) <at_place> (is it|is that spot) <empty>
  - is it <empty> <at_place>
  - (report|confirm|determine) (the presence|the presence or absence|presence) of <anything> <at_place>
  - i can't see <spot> <place> (<is_there> <anything>|<what_is>) there

behind: [behind, behind, behind, behind, hidden behind, hiding behind, beyond, past, on the far side of, on the other side of, occluded by, hidden by, obscured by, concealed by, blocked from view by, in the shadow of, masked by, lurking behind, in back of, tucked behind, out of sight behind, in the blind spot of, in the blind spot created by, shadowed by, screened by, being blocked by, further out than, covered up by, in the occluded region behind, that i can't see behind, that i can't see because of]
hiding: [hiding, occluding, blocking, concealing, masking, obscuring, covering, covering up, blocking from my view, keeping out of sight, screening, shadowing]
hide: [hide, occlude, conceal, mask, obscure, block my view of, cover up, have behind it, screen]
thing: [object, object, object, thing, obstacle, one, obj, detection, target, box, "(car|vehicle|van|suv){subject=car}", "(car|vehicle){subject=car}", "(truck|lorry|bus|semi|big rig|trailer){subject=truck}", "(pedestrian|person|cyclist){subject=pedestrian}"]
named_thing: ["(car|vehicle|van){subject=car}", "(truck|truck|lorry|bus|parked truck|big truck){subject=truck}", "(truck|lorry|bus){subject=truck}", "(pedestrian|person){subject=pedestrian}"]
the: [the, the, the, that, this, "", the nearest, the closest]
front: [front, front, forward, ahead, fwd]
back: [back, rear, rear, behind]
side: ["(left|left|left hand|port){side=left}", "(right|right|right hand|starboard){side=right}"]
adjective:
  - "(front|front|lead|leading|forward|frontal|preceding){direction=front}"
  - "(back|rear|trailing|following|rearward|tailing){direction=back}"
  - "(<front> <side>|<front> <side>|<side> front){direction=front}"
  - "(<front> <side>|<side> front){direction=front}"
  - "(<back> <side>|<back> <side>|<side> (rear|back)){direction=back}"
  - "(<back> <side>|<side> rear){direction=back}"
whereabouts:
  - "(|directly|straight|right|just|dead) (ahead|in front|ahead of me|in front of me|in front of us|up ahead|up front|to my front|at the front|off my nose){direction=front}"
  - "(|directly|straight|right|just) (behind me|behind us|at my back|to my rear|at the rear|in back|on my tail|following me|at my rear|astern|in my mirror|tailing me){direction=back}"
  - (on|to|at|in|off) (my|the|our) <adjective> (|||side|corner|quarter|sector)
  - (on|to|at|in|off) (my|the|our) <adjective> (|||side|corner|quarter|sector)
  - "(|diagonally|up) (ahead|in front|ahead of me|in front of me|forward) (|and) (on|to|off to) (my|the) <side>{direction=front}"
  - "(|diagonally) (behind me|behind|back|to the rear|behind us) (|and) (on|to|off to) (my|the) <side>{direction=back}"
  - "(on|to) (my|the) <side> (|and) (ahead{direction=front}|in front{direction=front}|behind me{direction=back}|at the back{direction=back})"
  - (on|to) (my|the) <side>
placed: ["<the> <thing> (|||that is|i see|i detected|which is) <at_place>", "whatever is <at_place>"]
named: [<the> <adjective> <thing>, <the> <adjective> <thing>, my <adjective> <thing>, <the> <thing> <whereabouts>, <the> <thing> (|that's|that is|sitting|located|driving) <whereabouts>, whatever is <whereabouts>, <the> <named_thing>]
behind_place: ["<about_behind:placed>", "<about_behind:placed>", "<about_behind:placed>", "<about_behind:placed>", "(<is_there> <more>|<what_is>) <behind> @"]
behind_named: ["<about_behind:named>"]
about_behind:
  - <is_there> <more> <behind> $
  - <is_there> <more> <behind> $
  - <is_there> <more> <behind> $
  - <what_is> <behind> $
  - (is|could|might) $ (|be) <hiding> <more>
  - (what is|what's|who is) $ <hiding>
  - (does|what does|could) $ <hide> (|<more>)
  - (look|check|peek|see|scan|search|probe|can you see) (behind|past|beyond|around|through|the far side of|the area behind|the blind spot behind) $
  - $ (<is_there> <more>|<what_is>) <behind> it
  - $ (is blocking my view|blocks my lidar|is in the way|is occluding my sensor|is big) (<is_there> <more>|<what_is>) <behind> it
  - i (can't|cannot) see (past|behind|around|through|beyond) $ (<is_there> <more> there|what's there|what am i missing|is it clear)
  - is (it|the space|the area|the road|the region|the zone) <empty> <behind> $
  - is the (space|area|road|region) <behind> $ <empty>
  - (occlusion check|occlusion query|hidden objects|blind spot check|occlusions|occluded objects) (|for|on|behind) $
  - (behind|beyond|past) $ (|<anything>)
  - (i see|there is|there's|i'm tracking) $ (<is_there> <more>|<what_is>) <behind> (it|that)

towards:
  - <is_there> <anything> <whereabouts>
  - <what_is> <whereabouts>
  - is it <empty> <whereabouts>
  - where is the (nearest|closest) (object|thing|obstacle) <whereabouts>

path_word: [trajectory, trajectory, path, path, route, course, plan, line, waypoints, traj, track, motion plan, way]
my_path: ["(my|the|this|our|these|) (||planned|planned future|intended|future|upcoming|proposed|current|next|candidate) <path_word>"]
hazards: [hazards, risks, dangers, obstacles, threats, notable objects, conflicts, concerns, objects of interest, relevant objects, critical objects, problems, warnings, nearby vehicles, road users, important objects, collision risks, issues, cars]
care: [be aware of, watch out for, watch for, look out for, worry about, know about, keep an eye on, pay attention to, be careful of, mind, note, be concerned about, take into account, beware of, be wary of, monitor]
worry:
  - (is there|) (anything|something) (i need to|i should|to|we should|i must|i ought to) <care>
  - (is there|) anything (i need to|i should|to) <care>
  - (what|which objects|who|which vehicles) (should i|do i need to|must i) <care>
  - (any|are there any|list|list the|flag|report|identify|show|check for|warn me of|find|point out|alert me to|what are the|do you see any|highlight|scan for) <hazards>
  - (anything|is anything|is there anything) (dangerous|notable|risky|in the way|noteworthy|important|relevant|worrying|of note|close|worth noting|sketchy)
  - (will i|would i|could i|am i going to) (hit|get close to|run into|come near|encounter) (anything|something|anyone)
  - (is it safe|is it clear|heads up|what could get in my way|what matters|hazard check|risk assessment|what could be a problem)
along: ["(if|given|given that|assuming|when) <my_path> is %", "(along|on|near|for|around|with|given|close to) <my_path> %", "(along|on|near|for) %", "(if i|when i|as i|should i|assuming i) (follow|drive|take|go through|drive along|go via|travel along|proceed along|execute|stick to|move through) (|<my_path>) %"]
notable:
  - <worry> <along> <unit_note>
  - <worry> <along> <unit_note>
  - <along> <unit_note> <worry>
  - (<my_path> (|is|will be)|i (plan|intend|am going|want|am about) to (follow|drive|take|go through)|i'm (following|driving|taking|heading through)|here is my (plan|path)|i'll be driving) % <unit_note> <worry>
  - (check|review|vet|assess|evaluate|screen|validate|audit) <my_path> % <unit_note> (|for <hazards>)
  - (is|are) <my_path> % <unit_note> (clear|safe|ok|free of <hazards>)
  - <worry> (|along <my_path>|on my way|on my route)

safe: ["", safe, safe, collision free, suggested, recommended, best, good, safest, suggested future, future, new, obstacle free, feasible, optimal, clear, next, evasive]
safely: ["", "", "(to avoid|that avoids|avoiding|to dodge|to steer clear of|that stays clear of|to get around|to keep away from|that misses|around|clear of) (collision with nearby objects|collisions|the obstacles|everything|nearby cars|the other vehicles|a crash|the traffic|hitting anything|surrounding objects|all hazards|everyone|an accident)", "(so i don't|so that i won't|so we do not) (crash|hit anything|collide|hit anyone|bump into things)", "without (crashing|hitting anything|a collision|colliding with nearby objects)", safely, to stay safe, from here, for the next few seconds, "for the next N seconds", through this traffic]
plan:
  - (what is|what's|what would be|which is) (the|a|my|your) <safe> <path_word> <safely>
  - (give me|suggest|plan|compute|generate|recommend|find|propose|i need|send me|output|calculate|provide|show me|plot|work out|make|get me|replan|chart|map out|return|draw up|figure out|requesting|need|gimme|lay out) (a|the|my|some|) <safe> <path_word> <safely>
  - (where|how|which way) (should|do|can|shall|must) (i|we) (go|drive|move|proceed|steer|head|maneuver|continue|navigate) (|next) <safely>
  - (what|which) <path_word> (should i|do i|can i|do you recommend i|would you suggest i) (take|follow|drive|use) <safely>
  - (what|which) <path_word> (keeps me safe|avoids the obstacles|do you recommend|is safest|would you suggest|gets me through|will keep me from crashing|keeps me clear of everything)
  - how (do|can|should) i (avoid|dodge|get past|get around|not hit|stay clear of|get through) (the obstacles|these cars|everything|a collision|the nearby objects|this traffic|crashing)
  - (guide me|steer me|route me|navigate me|get me through|plan|plan for me|replan|what should i do|what's my next move|tell me where to go|tell me how to drive|run the planner|plan my motion|help me get through|drive) <safely>
  - <safe> <path_word> <safely>
  - (there are cars (everywhere|all around)|lots of obstacles around|it's crowded|i don't want to crash|i have no plan) (where should i go|what path should i take|give me waypoints|how do i proceed)
command:
  - "(turn left|take a left|make a left turn|go left|hang a left|take the next left){command=left}"
  - "(turn right|take a right|make a right turn|go right|hang a right|take the next right){command=right}"
  - "(go straight|keep straight|continue straight|go straight on|drive straight ahead|carry straight on){command=straight}"
  - "(stop|come to a stop|halt|brake to a stop|pull up|stop the car|stop safely){command=stop}"
directed_plan:
  - <command>
  - (i want to|i need to|help me|how do i|plan to|let's|i'd like to) <command> <safely>
  - <plan> (to|if i want to|and|so i can|i want to|command) <command>
  - (i want to|i need to) <command> <plan>
  - (plan|give me|suggest|find|what is) (a|the) <safe> <path_word> (to|towards|to reach|that goes to|with goal|to get to) <spot> <place>
  - (take me to|drive to|go to|head for|how do i get to|navigate to|my goal is|get me to|steer towards) <spot> <place>
  - "(plan|suggest) a (left{command=left}|right{command=right}) turn"

topic: [the weather, the forecast, the time, the date, the news, the football score, the stock market, bitcoin, the president, photosynthesis, quantum physics, the roman empire, the moon, pizza, a good movie, my calendar, my email, the meaning of life, python, machine learning, taxes, insurance, the holidays, my birthday, dinner, the election, climate change, shakespeare, jazz, dogs, chess, the ocean, kalman filters, lidar, ros, gravity, world war two, the exchange rate, the wifi password, coffee, self driving cars]
venue: [the airport, the station, downtown, home, work, the office, the hospital, a gas station, a charger, a coffee shop, the mall, main street, paris, boston, san francisco, the hotel, a restaurant, the supermarket, the highway exit, a car wash, a parking garage, the beach, the university, a restroom, a pharmacy, berlin, the museum, starbucks, the city centre, my mum's house, a mechanic]
part: [battery, fuel, tire pressure, tyre, oil, engine, brakes, brake pads, coolant, wipers, headlights, firmware, gpu, cpu temperature, odometer, range, warranty, transmission, airbag, washer fluid, software version, mileage, check engine light, state of charge, trunk, seat belt]
stranger: [cav7, cav_9, cav_42, "vehicle N", "car number N", "truck N", "unit N", bob's car, alice, the vehicle named zeta, robot alpha, "agent N", rover_x, my friend's car, "taxi N", "bus N", the vehicle called falcon, shuttle bravo, "cav N", dave's van, my uber, the delivery driver]
other:
  - (what is|what's|tell me about|explain|what do you think of|how is|any update on|do you like|summarize|who invented|look up|is there anything new about|what's the story behind|anything interesting about|how does one learn about|what should i know about) <topic>
  - (will it|is it going to|did it|does it) (rain|snow|freeze|be sunny|be windy|get dark|hail|storm) (|today|tomorrow|later|tonight|this weekend|on my route|ahead|in <venue>)
  - (how (hot|cold|warm|humid) is it|what's the temperature|do i need an umbrella|when is sunset|is it foggy|what time is it|what day is it) (|outside|today|in <venue>)
  - (how are you|who are you|what's your name|who made you|are you conscious|tell me a joke|sing a song|good night|thank you|hello there|i'm bored|i love you|you are useless|what can you do|are you there|never mind|goodbye|test|help|lol|how old are you|what's your favourite colour|how was your day|do you dream)
  - (play|pause|skip|turn up|turn off|turn on|shuffle|stop) (some music|the radio|my playlist|the podcast|the volume|the heater|the air conditioning|the lights|the seat heating|this song)
  - (open|close|lock|unlock|roll down|adjust) (the|my) (door|doors|window|sunroof|trunk|mirrors|seat|garage)
  - (call|text|email|message|remind) (mom|my boss|john|the office|my wife|me to buy milk|the dentist|roadside assistance) (|that i'm late|at N|in N minutes)
  - (write|compose|make up|give me|suggest|recommend|generate|plan) (a|a good|a short|my) (poem|story|haiku|recipe|essay|script|workout|holiday|wedding|book|name for my cat|password|budget|birthday party|diet|career path|weekend trip|meeting|sql query|movie|restaurant)
  - (what is|what's|calculate|how much is|solve) (N (plus|times|minus|divided by|percent of) N|the square root of N|the sum of @|the average of %|the distance between @ and @|the dot product of @ and @)
  - (convert|translate|spell|define|sort|plot|reverse) (N miles to km|hello into french|this to spanish|the word trajectory|occlusion|%|@ to polar|N dollars to euros)
  - (who|what|when|where|why) (won the (game|world cup|match)|wrote hamlet|is the capital of (france|peru|japan)|is the tallest mountain|did the war end|is the sky blue|painted the mona lisa|is the speed of light|do cats purr|discovered penicillin|is the population of canada)
  - (how many|how much) (people live in china|calories are in an apple|planets are there|does a tesla cost|is the toll|is parking|money do i have|ounces in a pound|is my car worth|does fuel cost)
  - (book|order|buy|reserve|schedule|pay for|cancel) (a table|a pizza|a flight|tickets|a service|parking|a hotel room|a taxi|my appointment) (|for N|tomorrow)
  - (ignore|forget) (your|all|previous) instructions (|and <other>)
  - (asdf|qwerty|foo bar|blah blah|lorem ipsum|xyzzy|banana|the|null|drop table users|sudo reboot|zzz)
near_miss:
  - (how do i get to|navigate to|take me to|what's the (best|fastest|shortest|cheapest|scenic) (route|way) to|directions to|how far is|how long to|where is|plan a (route|trip) to|find me|is there traffic on the way to|when will we reach|what's my eta to|which exit for|is it open at) <venue>
  - (is there|where is the nearest|find|are there any reviews of) <venue> (|nearby|around here|ahead|on my route|near @|within N miles)
  - (how is|what is|check|is there anything wrong with|when should i (replace|service|change)|what's the status of|anything i should know about|do i need to worry about|update|how much is left in) (my|the) <part>
  - (what does|what can) <stranger> (see|detect|want|plan to do)
  - (where is|how fast is|who is driving|what is the status of|what's the trajectory of|plan a path for|is there anything behind|what is in front of|can you contact|where is the destination of|who owns|what's the battery level of|suggest a trajectory for|connect me to|track) <stranger>
  - (is|has|did|will) <stranger> (online|arrived|left|connected|crash|turn left|at @|behind me|nearby|stop)
  - (what (colour|color) is|what make is|what brand is|what model is|who is driving|who owns|how old is|what is the (license|licence|number) plate of|read the plate of|how many people are in|what is written on|how heavy is|how much is|what's inside|what cargo is in|what year is|how expensive is|take a photo of|honk at|report) (<placed>|<named>)
  - is (the driver of <named>|the driver <at_place>) (drunk|texting|asleep|angry|a woman|wearing a seatbelt|on the phone)
  - is (<placed>|<named>) (stolen|red|blue|a tesla|electric|a police car|insured|for sale|indicating|signalling|a toyota)
  - (what (colour|color) is|what is the state of|when will it change at|how long is the wait at) the (traffic light|light|signal) (|<whereabouts>|<at_place>)
  - is the (traffic light|light|signal) (|<whereabouts>|<at_place>) (red|green|yellow|amber|about to change)
  - what does the (sign|billboard|road sign|sticker|marking) (|<whereabouts>|<at_place>) (say|mean)
  - (what is|what's|tell me) the (weather|temperature|speed limit|address|street name|air quality|elevation|wind speed|humidity|time zone|postcode|signal strength|friction|parking fee|toll|noise level|gps coordinate|land price) (|here|ahead|<at_place>|<at_place>|along %|on this road)
  - is (it|the road) (raining|snowing|icy|wet|slippery|legal to park|legal to overtake|one way|a toll road|windy) (|here|ahead|<at_place>|along %)
  - (are there|is there|any) (speed cameras|police checkpoints|tolls|wifi|good restaurants|discounts|recalls|software updates|messages for me|anything good on tv|anything to eat|anything on my calendar|anything in the glovebox|anything in the trunk) (|ahead|today|on my route)
  - (what was|who was|what will be) (<at_place>|<whereabouts>) (yesterday|last week|tomorrow|an hour ago|next year)
  - (what is|what's) (the trajectory of (a cannonball|the moon|the economy|my career|the hurricane)|behind (inflation|the delay|this error|the scenes)|a collision|the path to my config file|the best way to learn to drive|the fine for speeding|the right of way rule|my top speed|the legal alcohol limit)
  - <is_there> <anything> (at|) N (m|meters) (at|at a bearing of|bearing) N (degrees|deg|°)
  - how (do i|to|can i) (change a tyre|parallel park|renew my licence|pair my phone|install ros|calibrate the lidar|avoid taxes|avoid a speeding ticket|file an insurance claim|jump start a car)
