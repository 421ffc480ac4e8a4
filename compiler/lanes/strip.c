#include "compiler/lanes/strip.h"

#include "compiler/lanes/gang.h"
#include "compiler/lanes/price.h"
#include "compiler/plan/cost.h"

#include <math.h>

/* The iterations [first, end) of the loop, counted from zero, in vectors of one size. */
struct pass {
    int lanes;
    bool is_masked;
    struct expr *first, *end;
    struct stmt *code;
    double start_cycles, vector_cycles;
};

static struct expr *count(int64_t value)
{
    return expr_int(type_int64(), value);
}

static struct expr *settle(struct stmt *block, const char *name, struct expr *value)
{
    return value->count == 0 ? value : block_let(block, name, value);
}

/* The counter's value in an iteration. Wrapping arithmetic reaches any value of its type. */
static struct expr *counter_at(const struct stmt *loop, struct expr *iteration)
{
    struct type *type = loop->var->type;
    struct type *wide = type->size < 8 ? type_int64() : type;
    return expr_cast(type,
                     expr_binary(OP_ADD, expr_cast(wide, loop->lower),
                                 expr_binary_int(OP_MUL, expr_cast(wide, iteration), loop->step)));
}

/* The iterations that may run in vectors. */
static struct expr *trips_of(const struct nest *nest)
{
    const struct stmt *loop = nest->source;
    struct expr *trips = loop_trips_if_entered(loop);
    return expr_select(expr_binary(OP_LT, loop->lower, loop->upper),
                       expr_binary_int(OP_SUB, trips, nest->keeps_last), count(0));
}

static void declare_counter(struct gang *gang, struct var *counter, struct expr *value)
{
    gang_emit(gang, stmt_declare(gang->loc, counter));
    gang_set(gang, expr_var(counter), value);
}

/* The loop over vectors, into whose body the gang then writes. */
static struct stmt *open_loop(struct gang *gang, const struct pass *pass)
{
    const struct nest *nest = gang->nest;
    const struct stmt *source = nest->loop;
    int rows = gang->lanes / nest->span;
    struct stmt *loop;
    if (pass->is_masked) {
        /* The counter itself could overflow on its last step. */
        struct var *done = var_new("done", type_int64());
        loop = stmt_for(gang->loc, done, pass->first, pass->end, rows, NULL);
        gang->out = loop->body;
        declare_counter(gang, source->var, counter_at(source, expr_var(done)));
        struct expr *left = expr_binary(OP_SUB, pass->end, expr_var(done));
        gang->mask =
            gang_let(gang, "running",
                     vector_first(gang_mask_type(gang), expr_binary_int(OP_MUL, left, nest->span)));
    } else {
        loop = stmt_for(gang->loc, source->var, counter_at(source, pass->first),
                        counter_at(source, pass->end), rows * source->step, NULL);
        gang->out = loop->body;
    }
    if (loop_constant_trips(loop) == 1 && source->lower->kind == EXPR_INT)
        gang->only_value = counter_at(source, pass->first);
    if (nest->inner)
        declare_counter(gang, nest->inner->var, nest->inner->lower);
    return loop;
}

static void write_pass(struct nest *nest, struct pass *pass, GPtrArray *features)
{
    g_autoptr(GHashTable) wide = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) staged = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) kept = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) visits = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) stamps = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) trips = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) partial_sums = g_ptr_array_new();
    struct stmt *code = stmt_block(nest->loop->loc), *rest = stmt_block(code->loc);
    struct gang gang = {
        .nest = nest,
        .target = nest->plan->target,
        .lanes = pass->lanes,
        .out = code,
        .loc = code->loc,
        .wide = wide,
        .staged = staged,
        .kept = kept,
        .visits = visits,
        .stamps = stamps,
        .partial_sums = partial_sums,
        .trips = trips,
        .features = features,
    };
    carries_open(&gang);
    struct stmt *loop = open_loop(&gang, pass);
    gang_body(&gang);
    carries_step(&gang);
    gang.out = rest;
    gang.loc = code->loc;
    gang_emit(&gang, loop);
    carries_close(&gang, code);
    block_append(code, rest);

    double vectors = MAX(1, cost_trips(nest->source) * nest->span / pass->lanes);
    gang_expect(&gang, loop, 0);
    pass->start_cycles = price_code(gang.target, code, trips, NULL);
    gang_expect(&gang, loop, vectors);
    pass->vector_cycles =
        (price_code(gang.target, code, trips, NULL) - pass->start_cycles) / vectors;
    /* Passes share the nest's uniform variables until here. */
    pass->code = stmt_clone(code);
}

static void append_pass(struct stmt *block, const struct pass *pass)
{
    struct expr *runs = expr_binary(OP_LT, pass->first, pass->end);
    block_append(block,
                 runs->kind == EXPR_INT ? pass->code : stmt_if(block->loc, runs, pass->code, NULL));
}

static int tail_lanes(const struct nest *nest, int lanes, int64_t left)
{
    int tail = MAX(nest->plan->target->vector_bytes / nest->widest, nest->span);
    if (left >= 0)
        for (tail = MAX(2, nest->span); tail < left * nest->span;)
            tail *= 2;
    else if (!stmt_contains_loop(nest->body))
        tail = lanes;
    return MIN(tail, lanes);
}

struct strip {
    struct nest *nest;
    struct widening *result;
    double scalar_cycles;
    struct stmt *vectors; /* runs if the guard holds */
    struct expr *trips, *done;
    double least; /* the fewest iterations for which any vector code runs */
};

static void strip_whole_vectors(struct strip *strip, double *left)
{
    int rows = strip->result->lanes / strip->nest->span;
    struct expr *end =
        settle(strip->vectors, "whole", expr_binary_int(OP_AND, strip->trips, -rows));
    strip->done = end;
    strip->least = rows;
    if (expr_is_int(end, 0))
        return;
    struct pass pass = { strip->result->lanes, false, count(0), end, NULL, 0, 0 };
    write_pass(strip->nest, &pass, strip->result->features);
    append_pass(strip->vectors, &pass);
    double vectors = floor(*left / rows);
    strip->result->cycles += vectors > 0 ? pass.start_cycles + vectors * pass.vector_cycles : 0;
    *left -= vectors * rows;
}

static void strip_tail(struct strip *strip, double *left)
{
    struct nest *nest = strip->nest;
    struct expr *over = expr_binary(OP_SUB, strip->trips, strip->done);
    int64_t known = over->kind == EXPR_INT ? over->value : -1;
    if (known == 0)
        return;
    int lanes = tail_lanes(nest, strip->result->lanes, known), rows = lanes / nest->span;
    struct var *end = var_new("end", type_int64());
    struct pass pass = {
        lanes, known != rows, strip->done, known > 0 ? strip->trips : expr_var(end), NULL, 0, 0
    };
    write_pass(nest, &pass, strip->result->features);
    double worth = ceil((pass.start_cycles + pass.vector_cycles) / strip->scalar_cycles);
    if (worth > (known > 0 ? known : rows - 1))
        return;
    if (known < 0) {
        struct expr *odd = expr_binary_int(OP_AND, strip->trips, rows - 1);
        struct expr *is_few = expr_binary_int(OP_LT, odd, (int64_t)worth);
        block_append(strip->vectors, stmt_declare(nest->loop->loc, end));
        block_append(strip->vectors,
                     stmt_assign(nest->loop->loc, pass.end,
                                 worth > 1 ? expr_binary(OP_SUB, strip->trips,
                                                         expr_select(is_few, odd, count(0)))
                                           : strip->trips));
    }
    append_pass(strip->vectors, &pass);
    strip->done = worth > 1 ? pass.end : strip->trips;
    strip->least = worth;
    double vectors = floor(*left / rows) + (fmod(*left, rows) >= worth);
    strip->result->cycles += vectors > 0 ? pass.start_cycles + vectors * pass.vector_cycles : 0;
    *left = MAX(0, *left - vectors * rows);
}

/* A check collects spans of memory on the heap, and sorts them. */
static double guard_cycles(const struct guard *guard)
{
    enum { CHECK_CYCLES = 5000, SPAN_CYCLES = 150 };
    double cycles = guard->conditions->len;
    FOR_EACH(GPtrArray, check, guard->checks) {
        cycles += CHECK_CYCLES;
        FOR_EACH(struct spans, spans, check) {
            struct stmt loop = { STMT_FOR, .lower = spans->lower, .upper = spans->upper,
                                 .step = spans->step };
            cycles += SPAN_CYCLES * (spans->counter && !spans->probe ? cost_trips(&loop) : 1) +
                      (spans->probe ? cost_of_stmt(spans->probe) : 0);
        }
    }
    return cycles;
}

struct widening *strip_loop(struct nest *nest, int lanes, double scalar_cycles)
{
    struct srcloc loc = nest->loop->loc;
    struct widening *result = NEW(struct widening);
    *result = (struct widening){ stmt_block(loc), 0, lanes, g_ptr_array_new(), false };
    struct strip strip = { nest, result, scalar_cycles, stmt_block(loc),
                           .trips = settle(result->code, "trips", trips_of(nest)) };
    double left = MAX(0, cost_trips(nest->source) - nest->keeps_last);
    strip_whole_vectors(&strip, &left);
    strip_tail(&strip, &left);
    result->cycles +=
        (left + nest->keeps_last) * scalar_cycles + (strip.trips->kind == EXPR_INT ? 0 : 3);
    bool is_guarded = !guard_is_empty(nest->guard);
    if (!is_guarded && !nest->keeps_last && strip.done == strip.trips) {
        block_append(result->code, strip.vectors);
        return result;
    }

    struct expr *done = strip.done;
    if (is_guarded || done->kind != EXPR_INT) {
        done = expr_var(var_new("done", type_int64()));
        block_append(result->code, stmt_declare(loc, done->var));
        block_append(result->code, stmt_assign(loc, done, count(0)));
        block_append(strip.vectors, stmt_assign(loc, done, strip.done));
    }
    result->cycles += guard_cycles(nest->guard);
    block_append(result->code,
                 stmt_if(loc, expr_binary_int(OP_GE, strip.trips, (int64_t)strip.least),
                         guard_wrap(nest->guard, strip.vectors, stmt_block(loc)), NULL));
    struct stmt *rest = stmt_clone(nest->source);
    rest->lower = settle(result->code, "rest", counter_at(rest, done));
    rest->origin = NULL;
    if (!is_guarded)
        rest->pragma = "vectorize(disable) unroll(disable)";
    block_append(result->code, rest);
    return result;
}
