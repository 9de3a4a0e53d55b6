# Every number, page and result here is made up.
rigs: [demo-attic, demo-basement]

campaigns:
  - name: demo-allocators
    mode: research
    goal: Find out when a parser gains from an arena allocator, and when it does not.
    runs:
      - rig: demo-basement
        hours_ago: 220
        readings:
          - url: https://example.org/notes/arenas
            title: Arenas in practice
            text: >-
              An arena hands out memory by moving a pointer and frees it all at once. It pays when many small
              objects share one lifetime, as the nodes of a parsed document do. A long-lived object pins the
              whole arena.
            claim: An arena pays when many small objects share one lifetime
            quote: It pays when many small objects share one lifetime
            hypothesis: A parser that builds one tree for each document gains most from an arena
          - url: https://example.org/notes/thread-caches
            title: What a thread cache costs
            text: >-
              Allocators with thread caches serve small sizes without a lock. In a single-threaded program the
              gain over the system allocator is usually within the noise of the measurement.
            claim: Swapping the allocator does little for a single-threaded program
            quote: the gain over the system allocator is usually within the noise
            note: This page measures only small sizes. Large buffers may behave otherwise.
          - url: https://example.org/notes/huge-pages
            title: Huge pages, briefly
            text: Huge pages cut TLB misses for large working sets, and make each first touch dearer.
            claim: Huge pages speed up every parser
            quote: speed up every parser
            hypothesis: Huge pages help only with documents of many megabytes
        findings:
          - statement: Give each parsed document its own arena
            summary: Its nodes live and die together, so one pointer bump replaces each allocation.
            why: Allocation is the largest cost left once scanning is fast
            claims: 2
            supported: true
        notes:
          - [question, "Does an arena still pay when callers keep a few nodes and drop the rest?"]
        documents:
          outline.md: "# Outline\n1. Shared lifetimes\n2. Thread caches\n3. What we could not confirm"
        report: |-
          Use one arena for each document. Swapping the general allocator is not worth a run while the
          parser is single-threaded. Nothing that we read supports huge pages for small documents.
        closed: the final report is written

  - name: demo-json-parser
    mode: hill_climb
    goal: Parse the sample documents faster, with identical output.
    metric: {name: parse_time, unit: ms, direction: lower}
    reads: [demo-allocators]
    runs:
      - rig: demo-attic
        hours_ago: 170
        tries:
          - {title: Measure the parser as it is, verdict: starting_point, value: 412}
          - title: Skip whitespace with a lookup table
            family: scanning
            why: The profile puts a fifth of the time in the whitespace branch
            verdict: win_confirmed
            value: 371
          - title: Raise READ_BUFFER from 64 KiB to 1 MiB
            family: input
            verdict: regress
            value: 388
            note: [lesson, A read buffer larger than the L2 cache slows the scan down; 64 KiB is about right.]
          - {title: Intern object keys in a hash table, family: allocation, verdict: neutral, value: 370}
          - title: Allocate nodes from one arena for each document
            family: allocation
            why: The allocator research found that nodes share a lifetime
            verdict: win_confirmed
            value: 296
            note: [observation, "The arena removes 1.9 million calls to malloc, and peak memory falls by 8%."]
          - title: Parse the elements of large arrays on four threads
            family: threads
            verdict: invalid
            note: [surprise, "Splitting at commas breaks on commas inside strings, so the output differed."]
          - {title: Unroll the digit loop by 8, family: numbers, verdict: regress, value: 303}
        notes:
          - [lesson, "Warm the page cache before timing: a cold first run is 30% slower and hides small gains."]
        dropped:
          - [Swap the system allocator for one with thread caches, The parser is single-threaded]
        closed: the night is over
      - rig: demo-basement
        hours_ago: 5
        tries:
          - {title: Measure the best parser so far, verdict: starting_point, value: 298}
          - title: Find the end of a string with 32-byte vector loads
            family: scanning
            verdict: win_confirmed
            value: 241
            note: [decision, Keep a scalar tail for the last 31 bytes rather than pad the input.]
          - {title: increase read buffer 64K->256K, family: input, verdict: regress, value: 247}
          - {title: Lower READ_BUFFER from 64 KiB to 16 KiB, family: input, verdict: neutral, value: 240.5}
          - {title: Unroll the digit loop by 4, family: numbers, verdict: regress, value: 244}
          - {title: Convert floats by the Eisel-Lemire method, family: numbers, verdict: win_confirmed, value: 219}
          - {title: Map the file into memory instead of reading it, family: input, verdict: win_screened, value: 214}
        queued:
          - Validate UTF-8 in the same pass that finds the string's end
          - Keep short strings inside their node

  - name: demo-flaky-tests
    mode: goal
    goal: Make the integration suite pass 99 runs in 100, without retries.
    metric: {name: pass_rate, unit: "%", direction: higher}
    runs:
      - rig: demo-attic
        hours_ago: 52
        tries:
          - {title: Run the suite 100 times as it is, verdict: starting_point, value: 71}
          - title: Raise every timeout from 5 s to 30 s
            verdict: no_progress
            value: 71
            note: [lesson, "Longer timeouts change nothing: the failures are races, not slow machines."]
          - {title: Give each test worker its own database, verdict: goal_progress, value: 88}
          - title: Freeze the clock in the billing tests
            verdict: goal_progress
            value: 96
            note: [surprise, Eight of the failures happened only within a minute of midnight UTC.]
          - {title: Run the tests in a fixed order, verdict: tradeoff, value: 97}
          - {title: Wait for the queue to drain instead of sleeping, verdict: goal_progress, value: 100}
        notes:
          - [decision, A fixed order only hides the shared state. The order stays random.]
        closed: the goal is met

log:
  campaign: demo-small-lm
  name: results.tsv
  text: |
    commit	val_loss	memory_gb	status	description
    4be01a7	3.412	6.1	keep	baseline
    91c3d52	3.371	6.1	keep	raise LEARNING_RATE 3e-4 -> 6e-4
    0a77f3e	3.468	6.1	discard	learning rate 6e-4 -> 2e-3
    c25e9b0	3.402	5.4	discard	weight tying between the embedding and the output layer
    7d410c8	0.000	0.0	crash	double the batch size to 128 (out of memory)
    e8b6a14	3.338	6.2	keep	rotary positions instead of learned ones
    35f0d9c	3.341	6.2	discard	dropout 0.0 -> 0.1
    b19c7e2	3.309	6.6	keep	cosine decay with 200 warmup steps
    6e2a58d	3.352	5.9	discard	weight tying again, with a smaller embedding init
