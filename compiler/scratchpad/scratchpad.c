/* Stages a parallel statement, and decides whether that pays. */
#include "compiler/analysis/library.h"
#include "compiler/ir/print.h"
#include "compiler/plan/cost.h"
#include "compiler/scratchpad/mirrors.h"
#include "compiler/scratchpad/tiling.h"

#include <inttypes.h>
#include <math.h>

enum {
    GUESSED_TRIPS = 1024,
    MIN_WINDOW_BYTES = 4096,
    MIN_CACHE_SLOTS = 8,
    MAX_RETRIES = 2,
    /* Machine code: for a stream's inlined calls, and for the runtime and its data. */
    STREAM_CODE_BYTES = 1200,
    RUNTIME_BYTES = 30 * 1024,
};

/* Below this share of the time saved, the estimate is too rough to act on. */
static const double MIN_SAVING = 0.15;
/* Jamming makes the code larger, so it has to cut the overheads to this. */
static const double JAM_MARGIN = 0.85;

struct expr *string_constant(const char *text)
{
    return expr_string(type_array(type_byte(), -1), print_string_literal(text ? text : ""));
}

struct expr *stager_table(struct stager *stager, const char *name, const int *values, int count)
{
    struct constant_table table = { var_new(name, type_array(type_int(), count)), values };
    g_ptr_array_add(stager->staging->tables, arena_copy(&table, sizeof table));
    g_hash_table_add(stager->local_objects, table.var);
    stager->table_bytes += table.var->type->size;
    return expr_var(table.var);
}

static double likely_iterations(const struct stmt *parallel)
{
    struct expr *span = expr_binary(OP_SUB, parallel->upper, parallel->lower);
    double likely = likely_value(span, GUESSED_TRIPS);
    if (likely >= 2 || poly_is_constant(poly_modular(span), NULL))
        return fmax(1, likely);
    /* Two guesses have cancelled: those for a triangle's bounds, or for a pointer and its end. */
    likely = likely_value(parallel->upper, GUESSED_TRIPS);
    return (likely >= 2 ? likely : GUESSED_TRIPS) / 2;
}

static double piece_iterations(const struct stager *stager)
{
    const struct stmt *parallel = stager->parallel;
    double grain = likely_value(parallel->grain, 1);
    double pieces = stager->plan->target->cores * (parallel->schedule == SCHEDULE_GUIDED ? 3 : 1);
    if (parallel->schedule == SCHEDULE_DYNAMIC)
        return grain;
    return fmax(grain, ceil(likely_iterations(parallel) / pieces));
}

struct expr *stager_in_first_piece(const struct stager *stager, struct expr *value)
{
    value = expr_substitute(value, stager->parallel->var, expr_int(type_index(), 0));
    return expr_substitute(value, stager->parallel->end,
                           expr_int(type_index(), (int64_t)piece_iterations(stager)));
}

double stager_trips(const struct stager *stager, const struct stmt *loop)
{
    if (loop->kind != STMT_FOR || !expr_mentions(loop->upper, stager->parallel->end))
        return cost_trips(loop);
    struct stmt likely = *loop;
    likely.lower = stager_in_first_piece(stager, loop->lower);
    likely.upper = stager_in_first_piece(stager, loop->upper);
    return cost_trips(&likely);
}

static double work_cycles(const struct stager *stager, struct stmt *tree)
{
    struct expr *copied = tree->kind == STMT_CALL ? library_byte_count(tree) : NULL;
    if (copied && expr_mentions(copied, stager->parallel->end))
        return likely_value(stager_in_first_piece(stager, copied), 0) / LARGE_COPY_BYTES_PER_CYCLE;
    if (tree->kind != STMT_BLOCK && tree->kind != STMT_ORDERED && tree->kind != STMT_FOR)
        return cost_of_stmt(tree);
    double cycles = tree->kind == STMT_FOR;
    FOR_EACH_STMT(child, tree)
        cycles += work_cycles(stager, child);
    return tree->kind == STMT_FOR ? cycles * stager_trips(stager, tree) : cycles;
}

static int machine_cores(const struct target *target)
{
    return g_key_file_get_integer(target->file, "target", "cores", NULL);
}

static double saving(const struct stager *stager, double extra_cycles)
{
    const struct machine *machine = stager->machine;
    struct stmt *piece = stager->parallel->body;
    double work = fmax(1, work_cycles(stager, piece) * machine->control_cycles);
    double staged =
        work * machine->slowdown + stager_arithmetic_cycles(stager, piece) + extra_cycles;
    double pieces = ceil(likely_iterations(stager->parallel) / piece_iterations(stager));
    int cores = stager->plan->target->cores;
    /* No estimate favours a single core, so whoever asks for one gets on it what all would run. */
    if (cores == 1) {
        cores = MAX(1, machine_cores(stager->plan->target));
        pieces = ceil(likely_iterations(stager->parallel) /
                      fmax(1, likely_value(stager->parallel->grain, 1)));
    }
    /* Pieces that wait for one another run side by side for part of the time only. */
    if (stmt_synchronizes(piece) && !stmt_contains_kind(piece, STMT_ORDERED))
        pieces *= 0.7;
    return 1 - staged / work / fmin(cores, pieces);
}

static bool waits_for_order(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    return stmt->kind == STMT_ORDERED ? !stmt->any_order
                                      : stmt->kind == STMT_EVALUATE && stmt_synchronizes(stmt);
}

static double merge_cycles(struct stmt *tree)
{
    if (tree->kind == STMT_ORDERED)
        return cost_of_stmt(tree);
    double cycles = 0;
    FOR_EACH_STMT(child, tree)
        cycles += merge_cycles(child);
    return cycles;
}

/* A share cuts a launch into many more pieces, which merge their results one at a time. */
static bool has_long_merges(const struct stager *stager)
{
    enum { MORE_MERGES = 64 };
    struct stmt *piece = stager->parallel->body;
    return stager->private_bytes > 0 &&
           MORE_MERGES * merge_cycles(piece) > work_cycles(stager, piece);
}

/* The control core has to be free when pieces wait for one another. It also keeps out when the user
 * has asked for fewer cores than there are. */
static double control_share(const struct stager *stager, double saved)
{
    const struct target *target = stager->plan->target;
    if (!stager->machine->control_core_helps ||
        stmt_any(stager->parallel->body, waits_for_order, NULL) || has_long_merges(stager) ||
        stager->parallel->schedule == SCHEDULE_DYNAMIC || target->cores < machine_cores(target))
        return 0;
    return CLAMP((1 - saved) / (2 - saved), 0, 0.5);
}

static int64_t code_bytes(const struct stager *stager)
{
    int64_t bytes = stager_code_bytes(stager->staging->body);
    /* A third of that estimate is for the C compiler's peeling and copying. */
    return (stager->is_alone ? bytes * 2 / 3 : bytes) + stager->table_bytes +
           (int64_t)stager->staging->tile_loops->len * STREAM_CODE_BYTES;
}

static int64_t cache_bytes(const struct stager *stager, enum cache_kind cache)
{
    return (int64_t)stager->cache_slots * CACHE_LINE_BYTES * (cache == CACHE_SHARED ? 2 : 1);
}

static int64_t both_caches_bytes(const struct stager *stager)
{
    return cache_bytes(stager, CACHE_CONSTANT) + cache_bytes(stager, CACHE_SHARED);
}

static int64_t all_bytes(const struct stager *stager)
{
    int64_t bytes = stager->store_bytes + STORE_ALIGN + stager->private_bytes;
    for (enum cache_kind cache = 0; cache < CACHE_KINDS; cache++)
        bytes += stager->uses_cache[cache] ? cache_bytes(stager, cache) : 0;
    return bytes;
}

/* Declares the store, with the caches after the windows, ahead of the body. */
static void open_store(struct stager *stager)
{
    struct stmt *block = stmt_block(stager->parallel->loc), *caches = stmt_block(block->loc);
    int64_t bytes = stager->store_bytes;
    for (enum cache_kind cache = 0; cache < CACHE_KINDS; cache++)
        if (stager->uses_cache[cache]) {
            EMIT(caches, "weft_cache_open", int_constant(cache), int_constant(stager->cache_slots),
                 expr_advance(stager->store, int_constant(bytes)));
            bytes += cache_bytes(stager, cache);
        }
    if (bytes == 0)
        return;
    struct var *memory = var_new("memory", type_array(type_byte(), bytes + STORE_ALIGN));
    block_append(block, stmt_declare(block->loc, memory));
    block_append(block, stmt_declare(block->loc, stager->store->var));
    block_append(block, stmt_evaluate(block->loc, stager->store,
                                      PRIMITIVE(stager->store->type, "weft_align",
                                                expr_address(expr_deref(expr_var(memory))))));
    block_append(block, caches);
    block_append(block, stager->staging->body);
    if (stager->uses_cache[CACHE_SHARED])
        block_append(block,
                     stmt_evaluate(block->loc, NULL,
                                   expr_primitive(type_void(), "weft_cache_flush", 0, NULL)));
    stager->staging->body = block;
}

/* Registers arrive by value, and all else by its address in main memory. */
static void pass_variables(struct stager *stager)
{
    struct staging *staging = stager->staging;
    g_autoptr(GPtrArray) stand_ins = g_steal_pointer(&staging->arguments);
    g_autoptr(GPtrArray) vars = stmt_free_vars(staging->body);
    staging->arguments = g_ptr_array_new();
    FOR_EACH(struct var, var, vars) {
        if (var == stager->parallel->var || var == stager->parallel->end ||
            g_hash_table_contains(stager->local_objects, var))
            continue;
        struct argument argument = { var, expr_var(var) };
        FOR_EACH(struct argument, stand_in, stand_ins)
            if (stand_in->var == var)
                argument.value = stand_in->value;
        if (!var_is_register(var)) {
            argument.value = expr_address(argument.value);
            argument.var = var_new(arena_printf("%s_at", var->name), argument.value->type);
            stmt_substitute(staging->body, var, expr_deref(expr_var(argument.var)));
        }
        g_ptr_array_add(staging->arguments, arena_copy(&argument, sizeof argument));
    }
}

void stager_clear(struct stager *stager)
{
    GHashTable *tables[] = { stager->local_objects, stager->local_pointers, stager->written,
                             stager->families,      stager->limits,         stager->placements,
                             stager->fallbacks,     stager->cached };
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_hash_table_unref(tables[i]);
    g_clear_pointer(&stager->whole, region_free);
    g_ptr_array_unref(stager->tilings);
    g_ptr_array_unref(stager->notes);
    g_ptr_array_unref(stager->candidates);
    g_ptr_array_unref(stager->window_codes);
    g_clear_pointer(&stager->tasks, g_ptr_array_unref);
}

struct stager stager_new(struct plan *plan, const struct machine *machine, struct stmt *parallel)
{
    struct staging *staging = NEW(struct staging);
    staging->prologue = stmt_block(parallel->loc);
    staging->usable = block_let(staging->prologue, "usable", int_constant(0));
    staging->body = stmt_clone(parallel->body);
    staging->arguments = g_ptr_array_new();
    staging->tile_loops = g_ptr_array_new();
    staging->tables = g_ptr_array_new();
    staging->rare_loops = g_ptr_array_new();
    staging->mirrored = g_ptr_array_new();
    struct stager stager = {
        .plan = plan,
        .machine = machine,
        .fusion = fusion_named(plan->options->dma),
        .parallel = parallel,
        .staging = staging,
        .local_objects = g_hash_table_new(NULL, NULL),
        .local_pointers = g_hash_table_new(NULL, NULL),
        .written = g_hash_table_new(NULL, NULL),
        .families = g_hash_table_new(NULL, NULL),
        .limits = g_hash_table_new(NULL, NULL),
        .store = expr_var(var_new("store", type_pointer(type_byte()))),
        .placements = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref),
        .fallbacks = g_hash_table_new(NULL, NULL),
        .cached = g_hash_table_new(NULL, NULL),
        .cache_slots = MAX_CACHE_SLOTS,
        .candidates = g_ptr_array_new(),
        .window_codes = g_ptr_array_new(),
        .tilings = g_ptr_array_new(),
        .notes = g_ptr_array_new(),
    };
    stager_add_local_pointer(&stager, stager.store->var);
    return stager;
}

/* Leaves `reserved` bytes of the store to the caches. Gives the reason for a failure. */
static const char *stage(struct stager *stager, int jammed_rows, int64_t reserved)
{
    if (jammed_rows > 1 && !stager_jam(stager, jammed_rows))
        return "its loops cannot be interchanged";
    const char *why_not = stager_admit(stager);
    if (why_not)
        return why_not;
    int64_t budget = stager->machine->data_bytes - stager->private_bytes - STORE_ALIGN - reserved;
    budget -= stager->margin_bytes;
    budget -= stager_may_err(stager, stager->staging->body) ? UNDO_BYTES : 0;
    stager->is_crowded = budget < MIN_WINDOW_BYTES;
    if (stager->is_crowded)
        return arena_printf("its private variables take %" PRId64
                            " bytes, which leaves too little of the local store",
                            stager->private_bytes);
    stager_find_families(stager);
    stager_find_mirrors(stager);
    stager_make_streams(stager, budget / STORE_ALIGN * STORE_ALIGN);
    stager_rewrite_accesses(stager);
    if (stager->is_alone)
        stager_keep_code_small(stager->staging->body);
    return NULL;
}

/* Loops inside would have the same arithmetic, so there is no better loop to leave the cores to. */
static bool is_long_and_slow_for_arithmetic(const struct stager *stager)
{
    enum { LEAST_LAUNCHES = 100 };
    struct stmt *piece = stager->parallel->body;
    return work_cycles(stager, piece) > LEAST_LAUNCHES * stager->plan->target->fork_join_cycles &&
           saving(stager, stager->extra_cycles - stager_arithmetic_cycles(stager, piece)) >
               MIN_SAVING;
}

/* How often the cache hits shows only in a run. Where the control core works alongside, little is
 * lost by finding out, if with hits the other cores together do half as much as it does. Cores with
 * slow arithmetic are a help on the same terms. */
static void weigh(const struct stager *stager)
{
    const struct machine *machine = stager->machine;
    struct staging *staging = stager->staging;
    double likely = saving(stager, stager->extra_cycles);
    double misses =
        stager->cached_accesses * (machine->cached_access_cycles - machine->cache_hit_cycles);
    staging->control_share = control_share(stager, likely);
    bool may_hit = machine->cache_hit_cycles > 0 && stager->has_likely_cache_use;
    staging->is_doubtful = likely < MIN_SAVING && staging->control_share > 0 &&
                           (may_hit || is_long_and_slow_for_arithmetic(stager)) &&
                           saving(stager, stager->extra_cycles - misses) > -1;
    staging->saving = stager->plan->options->force ? 1 : staging->is_doubtful ? MIN_SAVING : likely;
}

static void weigh_puts(const struct stager *stager)
{
    const struct target *target = stager->plan->target;
    double bytes = stager->written_bytes / piece_iterations(stager);
    stager->staging->refetch_cycles =
        bytes / MAX(target->line_bytes, 1) * stager->machine->refetch_cycles;
    stager->staging->cached_iterations = (double)target->l2_bytes / fmax(1, bytes);
}

static const char *finish(struct stager *stager)
{
    struct plan *plan = stager->plan;
    struct staging *staging = stager->staging;
    stager->is_crowded = all_bytes(stager) > stager->machine->data_bytes;
    if (stager->is_crowded)
        return "its variables and buffers do not fit the local store";
    weigh(stager);
    if (staging->saving < MIN_SAVING)
        return stager->has_likely_cache_use
                   ? "its irregular accesses would make it slower from the local stores"
                   : "it would be no faster from the local stores";
    stager_use_mirrors(stager);
    stager_use_idioms(stager);
    stager->spare_bytes = stager->machine->data_bytes - all_bytes(stager) - UNDO_BYTES +
                          stager->machine->code_bytes - RUNTIME_BYTES - code_bytes(stager) -
                          stager->margin_bytes;
    stager_finish_loops(stager);
    counters_narrow(staging->body);
    stager_lay_out_frame(stager);
    open_store(stager);
    pass_variables(stager);
    if (staging->arguments->len > MAX_ARGUMENTS)
        return "it uses too many variables from around it";
    staging->code_bytes = code_bytes(stager);
    staging->stack_bytes = all_bytes(stager) + stager->machine->stack_bytes;
    staging->code_room = stager->machine->code_bytes - RUNTIME_BYTES;
    staging->code_room += stager->machine->data_bytes - all_bytes(stager);
    stager->missing_bytes = staging->code_bytes - staging->code_room;
    if (stager->missing_bytes > 0)
        return "its code does not fit the local store";
    weigh_puts(stager);
    staging->control_cycles = stager->machine->control_cycles;
    staging->start_cycles = stager->machine->start_cycles / stager->machine->control_cycles;
    FOR_EACH(struct tiling, tiling, stager->tilings)
        tiling_note_transforms(tiling);
    FOR_EACH(char, note, stager->notes)
        json_array_append_new(plan->notes, json_string(note));
    return NULL;
}

static struct stager another_attempt(const struct stager *stager)
{
    struct stager fresh = stager_new(stager->plan, stager->machine, stager->parallel);
    fresh.margin_bytes = stager->margin_bytes;
    fresh.is_alone = stager->is_alone;
    return fresh;
}

static void start_again(struct stager *stager)
{
    stager_clear(stager);
    *stager = another_attempt(stager);
}

/* What the caches and the code take is known only afterwards, and then it is set aside. */
static const char *stage_to_fit(struct stager *stager, int jammed_rows)
{
    const struct machine *machine = stager->machine;
    const char *why_not = stage(stager, jammed_rows, 0);
    if (why_not)
        return why_not;
    int64_t more_code = MAX(0, code_bytes(stager) * 5 / 4 + RUNTIME_BYTES - machine->code_bytes);
    if (all_bytes(stager) + more_code <= machine->data_bytes)
        return NULL;
    int64_t room = machine->data_bytes - stager->private_bytes - more_code - stager->margin_bytes;
    start_again(stager);
    while (stager->cache_slots > MIN_CACHE_SLOTS && 2 * both_caches_bytes(stager) > room)
        stager->cache_slots /= 2;
    return stage(stager, jammed_rows, both_caches_bytes(stager) + more_code);
}

static double overhead_cycles(const struct stager *stager)
{
    return stager->extra_cycles + stager->transfer_ns * stager->machine->cycles_per_ns;
}

static void try_jamming(struct stager *stager, int rows)
{
    struct stager jammed = another_attempt(stager);
    bool is_better = !stage_to_fit(&jammed, rows) &&
                     all_bytes(&jammed) <= stager->machine->data_bytes &&
                     overhead_cycles(&jammed) < JAM_MARGIN * overhead_cycles(stager);
    stager_clear(is_better ? stager : &jammed);
    if (is_better)
        *stager = jammed;
}

static const char *stage_and_finish(struct stager *stager)
{
    const char *why_not = stage_to_fit(stager, 1);
    for (int rows = 4; !why_not && stager->fusion == FUSION_AUTO && rows <= 8; rows *= 2)
        try_jamming(stager, rows);
    return why_not ? why_not : finish(stager);
}

/* For a kernel that gets a program to itself: what is set aside for others' code goes to data. */
static const struct machine *without_other_code(const struct machine *machine)
{
    struct machine *alone = arena_copy(machine, sizeof *machine);
    alone->code_bytes = MIN(machine->code_bytes, RUNTIME_BYTES);
    alone->data_bytes += machine->code_bytes - alone->code_bytes;
    return alone;
}

bool scratchpad_plan(struct plan *plan, struct stmt *parallel, const char **why_not)
{
    g_autoptr(GError) error = NULL;
    const struct machine *machine = machine_load(plan->target, &error);
    if (!machine) {
        *why_not = arena_printf("the target file is at fault: %s", error->message);
        return false;
    }
    struct stager stager = stager_new(plan, machine, parallel);
    *why_not = stage_and_finish(&stager);
    if (stager.is_crowded) {
        stager.is_alone = true;
        stager.machine = without_other_code(machine);
        start_again(&stager);
        *why_not = stage_and_finish(&stager);
    }
    /* Vector code and careful copies are known last, and then smaller tiles make room for them. */
    for (int retries = 0; stager.missing_bytes > 0 && retries < MAX_RETRIES; retries++) {
        stager.margin_bytes = 2 * (stager.margin_bytes + stager.missing_bytes) + MIN_WINDOW_BYTES;
        start_again(&stager);
        *why_not = stage_and_finish(&stager) ? *why_not : NULL;
    }
    if (!*why_not) {
        parallel->staging = stager.staging;
        /* In a function of its own, the C compiler no longer sees that no store hits the table. */
        stager_load_rows_early(&stager, parallel->body);
    }
    stager_clear(&stager);
    return !*why_not;
}

void scratchpad_finish_kernel(struct plan *plan, const struct stmt *site, struct stmt *body)
{
    if (!plan->target->scratchpad_bytes || plan->target->scratchpad_beside_cache)
        return;
    journal_follow_kernel(plan, site, body);
    counters_narrow(body);
}
