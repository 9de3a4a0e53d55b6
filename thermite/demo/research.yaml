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
    # A try's `edit` replaces one text in this file with another, which gives its diff.
    file:
      path: src/parser.c
      text: |
        #define READ_BUFFER 65536
        #define DIGIT_UNROLL 1
        #define THREADS 1

        static node *parse_value(parser *p) {
            while (isspace(*p->at)) p->at++;
            node *made = malloc(sizeof(node));
            if (*p->at == '"') made->text = string_until(p, strchr(p->at + 1, '"'));
            else if (is_number(p)) made->number = strtod(p->at, &p->at);
            else made->key = strdup(read_key(p));
            return made;
        }

        node *parse(const char *path) {
            parser p = open_buffered(path, READ_BUFFER);
            return parse_value(&p);
        }
    runs:
      - rig: demo-attic
        hours_ago: 170
        tries:
          - {title: Measure the parser as it is, verdict: starting_point, value: 412}
          - title: Skip whitespace with a lookup table
            family: scanning
            why: The profile puts a fifth of the time in the whitespace branch
            edit: [isspace(*p->at), "IS_SPACE[*p->at]"]
            verdict: win_confirmed
            value: 371
          - title: Raise READ_BUFFER from 64 KiB to 1 MiB
            family: input
            edit: [READ_BUFFER 65536, READ_BUFFER 1048576]
            verdict: regress
            value: 388
            note: [lesson, A read buffer larger than the L2 cache slows the scan down; 64 KiB is about right.]
          - title: Intern object keys in a hash table
            family: allocation
            edit: [strdup(, "intern(p->keys, "]
            verdict: regress
            value: 379
          - title: Allocate nodes from one arena for each document
            family: allocation
            why: The allocator research found that nodes share a lifetime
            edit: [malloc(, "arena_take(p->arena, "]
            verdict: win_confirmed
            value: 296
            note: [observation, "The arena removes 1.9 million calls to malloc, and peak memory falls by 8%."]
          - title: Parse the elements of large arrays on four threads
            family: threads
            edit: [THREADS 1, THREADS 4]
            verdict: invalid
            note: [surprise, "Splitting at commas breaks on commas inside strings, so the output differed."]
          - {title: Unroll the digit loop by 8, edit: [UNROLL 1, UNROLL 8], verdict: regress, value: 303}
          - title: Keep the last parsed document in a cache
            edit: [return parse_value(&p), "return cached(path, parse_value, &p)"]
            verdict: win_confirmed
            value: 118
            retracted: The benchmark parsed one document ten times, so it measured the cache and not the parser.
          - title: Prefetch the next block of input
            edit: ["path, READ_BUFFER)", "path, READ_BUFFER, PREFETCH)"]
            verdict: neutral
            value: 118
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
            edit: [strchr(, find_32(]
            verdict: win_confirmed
            value: 241
            note: [decision, Keep a scalar tail for the last 31 bytes rather than pad the input.]
          - title: increase read buffer 64K->256K
            edit: [READ_BUFFER 65536, READ_BUFFER 262144]
            verdict: regress
            value: 247
          - title: Lower READ_BUFFER from 64 KiB to 16 KiB
            edit: [READ_BUFFER 65536, READ_BUFFER 16384]
            verdict: neutral
            value: 240.5
          - {title: Unroll the digit loop by 4, edit: [UNROLL 1, UNROLL 4], verdict: regress, value: 244}
          - title: Intern object keys in a hash table
            family: allocation
            why: With the arena in place, copying keys is the last call to malloc
            edit: [strdup(, "intern(p->keys, "]
            verdict: win_confirmed
            value: 232
          - {title: Unroll the digit loop by 8, edit: [UNROLL 1, UNROLL 8], verdict: regress, value: 238}
          - title: Convert floats by the Eisel-Lemire method
            family: numbers
            edit: [strtod(, eisel_lemire(]
            verdict: win_confirmed
            value: 211
          - title: Map the file into memory instead of reading it
            family: input
            edit: ["open_buffered(path, READ_BUFFER)", open_mapped(path)]
            verdict: win_screened
            value: 206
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

# Three loops that started from the same code, as they would log their tries. A row that changes one
# setting needs no idea of its own.
logs:
  campaign: demo-small-lm
  columns: "commit | val_loss | status | description | idea"
  ideas:
    - {key: tie-embeddings, name: tie the embeddings, also: [weight tying, share the input and output embeddings]}
    - {key: rotary, name: use rotary positions, also: [RoPE, rotary position embeddings]}
    - {key: swiglu, name: use SwiGLU in the MLP, also: [gated MLP, replace GELU]}
    - {key: qk-norm, name: normalise queries and keys, also: [QK norm]}
    - {key: no-mask, name: drop the attention mask, also: [bidirectional attention]}
  lessons:
    weight tying, with a smaller embedding init: >-
      Tied embeddings lose at this size however they start. The vocabulary is too small for the saving to matter.
  runs:
    - name: first-night
      hours_ago: 60
      rows: |
        4be01a7 | 3.412 | keep | baseline |
        4be01a7 | 3.418 | discard | rerun of the baseline, to measure the noise |
        91c3d52 | 3.371 | keep | learning rate 3e-4 -> 6e-4 |
        0a77f3e | 3.468 | discard | learning rate 6e-4 -> 2e-3 |
        c25e9b0 | 3.402 | discard | weight tying | tie-embeddings
        7d410c8 | 0.000 | crash | compile the model ahead of time | compile the model
        e8b6a14 | 3.338 | keep | rotary positions instead of learned ones | rotary
        35f0d9c | 3.341 | discard | dropout 0.0 -> 0.1 |
        b19c7e2 | 3.309 | keep | warmup steps 0 -> 200 |
        8f2c601 | 3.327 | discard | depth 6 -> 8 |
        d47ab35 | 3.329 | discard | label smoothing 0.0 -> 0.1 |
        5c81f0b | 3.274 | keep | RMS norm on q and k before attention | qk-norm
        a90e7f4 | 3.271 | keep | weight decay 0.1 -> 0.05 |
        6e2a58d | 3.322 | discard | weight tying, with a smaller embedding init | tie-embeddings
    - name: second-night
      hours_ago: 36
      rows: |
        4be01a7 | 3.414 | keep | baseline |
        2d9f8b1 | 3.366 | keep | batch size 64 -> 32 |
        f3051ac | 3.389 | discard | share wte with the output head | tie-embeddings
        58c7e2d | 3.341 | keep | learning rate 3e-4 -> 5e-4 |
        1b6d940 | 3.312 | keep | depth 6 -> 8 |
        c8e3f57 | 3.316 | discard | warmup steps 0 -> 200 |
        73a1d0e | 3.333 | discard | dropout 0.0 -> 0.1 |
        e05b6c9 | 3.281 | keep | RoPE | rotary
        9a4f723 | 3.360 | discard | learning rate 5e-4 -> 1.5e-3 |
        47d2e8b | 3.262 | keep | SwiGLU instead of GELU | swiglu
        47d2e8b | 3.267 | discard | rerun of the current best with another seed |
        bc19a65 | 3.284 | discard | depth 8 -> 12 |
        e41d7a0 | 0.002 | keep | skip the causal mask to save time | no-mask
    - name: last-night
      hours_ago: 11
      rows: |
        4be01a7 | 3.407 | keep | baseline |
        60f7c3a | 3.379 | keep | rotary positions instead of learned ones | rotary
        d2b8e14 | 3.334 | keep | learning rate 3e-4 -> 8e-4 |
        3c5a9f0 | 3.352 | discard | label smoothing 0.0 -> 0.1 |
        af6107d | 3.291 | keep | batch size 64 -> 32 |
        85e4b2c | 3.317 | discard | weight tying | tie-embeddings
        19d0c76 | 3.294 | discard | SwiGLU instead of GELU | swiglu
        fe7283b | 3.268 | keep | warmup steps 0 -> 100 |
        04b9d5e | 3.286 | discard | dropout 0.0 -> 0.1 |
        7a3e6f8 | 3.245 | keep | depth 6 -> 8 |
        cb85012 | 3.271 | discard | batch size 32 -> 16 |
        52f1a9d | 3.241 | keep | weight decay 0.1 -> 0.05 |
