/* A scratchpad core, from the [scratchpad] group of its target file. */
#pragma once

#include "compiler/targets/target.h"

struct machine {
    int64_t code_bytes;  /* set aside for all kernels and the runtime */
    int64_t stack_bytes; /* for calls and spilled registers */
    int64_t data_bytes;  /* what is left for one piece's variables and buffers */
    double cycles_per_ns;
    int max_transfer_bytes;
    /* The time of one transfer, at rising sizes. */
    const double *table_bytes, *table_ns;
    int table_length;
    double list_element_ns; /* in place of a transfer's fixed time */
    double latency_ns;      /* more, when nothing else is under way */
    bool has_exact_float;
    bool control_core_helps; /* by running some of the iterations */
    double control_cycles;   /* the control core's, for one cycle of the cost model */
    /* Cycles, against those of the control core: a factor for all, and extras. */
    double slowdown, divide_cycles, double_cycles, cached_access_cycles, stream_cycles;
    double start_cycles; /* once in a run, to start the cores */

    /* These keys may be left out. */
    bool flushes_denormals; /* its double unit, which then sets a flag */
    bool vectorizes;        /* its runtime has spe_vector.h */
    bool keeps_windows;     /* and weft_fetch_kept */
    bool profiles_plans;    /* and WEFT_DMA_PLANNED */
    double tile_cycles;     /* to go from one tile of a stream to the next */
    /* Of an access that hits. Only for a runtime that times its launches, and gives up losers. */
    double cache_hit_cycles;
    double refetch_cycles; /* the control core's, for a line that a put has taken from its cache */

    /* A scratchpad that is ways of a cache, and is filled by page transfers. 0 for any other. */
    int page_bytes, line_bytes, ways;
    int64_t way_bytes, chip_bytes;
    double latency_cycles, bytes_per_cycle, miss_cycles;
    double window_cycles, issue_cycles; /* the core's, for a window of a tile and for a transfer */
};

/* Lives in the arena. Gives NULL if a key is missing or makes no sense. */
const struct machine *machine_load(const struct target *target, GError **error);

/* Interpolates in the table; more than max_transfer_bytes take several transfers. */
double machine_transfer_ns(const struct machine *machine, double bytes);
