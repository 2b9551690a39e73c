// Survivors are compacted on the device. The host checks `done` against the work it handed out,
// since a driver can end a loop or a dispatch early without saying so.

struct Results {
    done: atomic<u32>,
    // May pass the capacity, and then the host does the range again in smaller pieces.
    found: atomic<u32>,
    records: array<Record>,
}

@group(0) @binding(2) var<storage, read_write> results: Results;

fn keep(record: Record) {
    let place = atomicAdd(&results.found, 1u);
    if place < params.capacity {
        results.records[place] = record;
    }
}
