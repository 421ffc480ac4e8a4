/* Sends each access to main memory to the window that a stream around it has for it, or else
 * through a cache. */
#include "compiler/scratchpad/tiling.h"

struct reader {
    expr_replacer *replace;
    void *data;
};

static struct expr *map_read(struct expr *expr, void *data);

/* Maps what is read to find an lvalue. */
static struct expr *map_place(struct expr *lvalue, struct reader *reader)
{
    if (lvalue->kind != EXPR_INDEX && lvalue->kind != EXPR_MEMBER)
        return lvalue;
    struct expr *whole = lvalue->operands[0], *operands[2] = { NULL, NULL };
    bool is_part = lvalue->kind == EXPR_MEMBER || whole->type->kind != TYPE_POINTER;
    operands[0] = is_part ? map_place(whole, reader) : expr_map(whole, map_read, reader);
    if (lvalue->kind == EXPR_INDEX)
        operands[1] = expr_map(lvalue->operands[1], map_read, reader);
    return expr_rebuild(lvalue, operands);
}

static struct expr *map_read(struct expr *expr, void *data)
{
    struct reader *reader = data;
    if (expr->kind == EXPR_ADDRESS)
        return expr_address(map_place(expr->operands[0], reader));
    if (!expr_is_lvalue(expr))
        return NULL;
    struct expr *replaced = reader->replace(expr, reader->data);
    return replaced ? replaced : map_place(expr, reader);
}

struct expr *lvalue_map_reads(struct expr *lvalue, expr_replacer *replace, void *data)
{
    return map_place(lvalue, &(struct reader){ replace, data });
}

void stmt_map_own_reads(struct stmt *stmt, expr_replacer *replace, void *data)
{
    struct reader reader = { replace, data };
    struct expr *target = stmt->target;
    stmt->target = NULL;
    stmt_map_own(stmt, map_read, &reader);
    stmt->target = target ? map_place(target, &reader) : NULL;
}

struct rewriter {
    struct stager *stager;
    GSList *placements; /* tables, of the innermost stream first */
    double runs;        /* of the statement, likely, in one piece */
    bool is_fallback;
    struct stmt *stmt;
    struct stmt *before; /* a block for what has to run first */
};

static struct expr *rewrite_read(struct expr *lvalue, void *data);

static struct expr *rewrite_value(struct rewriter *rewriter, struct expr *value)
{
    return expr_map(value, map_read, &(struct reader){ rewrite_read, rewriter });
}

static struct expr *rewrite_place(struct rewriter *rewriter, struct expr *lvalue)
{
    return lvalue_map_reads(lvalue, rewrite_read, rewriter);
}

static const struct placement *placement_of(const struct rewriter *rewriter, struct expr *lvalue)
{
    const struct placement *placement = NULL;
    for (GSList *link = rewriter->placements; link && !placement; link = link->next)
        placement = g_hash_table_lookup(link->data, lvalue);
    return placement;
}

/* And so needs the software cache, unless the core has one in hardware. */
static bool is_in_main_memory(const struct rewriter *rewriter, struct expr *lvalue)
{
    return !rewriter->stager->paging && !expr_is_register(lvalue) && lvalue->kind != EXPR_STRING &&
           !stager_is_local(rewriter->stager, address_of_lvalue(lvalue, NULL));
}

/* The arguments that the cache's primitives take for an lvalue. */
struct cached {
    struct expr *cache, *slots, *null, *address, *bytes, *file, *line, *array;
};

static struct cached use_cache(struct rewriter *rewriter, struct expr *lvalue)
{
    struct stager *stager = rewriter->stager;
    struct address address = address_of_lvalue(lvalue, NULL);
    enum cache_kind cache = stager_is_written(stager, address) ? CACHE_SHARED : CACHE_CONSTANT;
    stager->uses_cache[cache] = true;
    if (!rewriter->is_fallback)
        g_hash_table_add(stager->cached, stager_family(stager, address));
    stager->extra_cycles += rewriter->runs * stager->machine->cached_access_cycles;
    stager->cached_accesses += rewriter->runs;
    stager->has_likely_cache_use |= rewriter->runs > 1;
    return (struct cached){
        .cache = int_constant(cache),
        .slots = int_constant(stager->cache_slots),
        .null = expr_cast(type_pointer(lvalue->type), int_constant(0)),
        .address = main_address(expr_address(rewrite_place(rewriter, lvalue)), poly_constant(0)),
        .bytes = int_constant(lvalue->type->size),
        .file = string_constant(rewriter->stmt->loc.file),
        .line = int_constant(rewriter->stmt->loc.line),
        .array = string_constant(address_name(address)),
    };
}

static struct expr *record_copy(struct rewriter *rewriter, struct type *type)
{
    struct var *copy = var_new("record", type);
    copy->address_taken = true;
    g_hash_table_add(rewriter->stager->local_objects, copy);
    rewriter->stager->private_bytes += type->size + 16;
    block_append(rewriter->before, stmt_declare(rewriter->stmt->loc, copy));
    return expr_var(copy);
}

static struct expr *rewrite_read(struct expr *lvalue, void *data)
{
    struct rewriter *rewriter = data;
    const struct placement *placement = placement_of(rewriter, lvalue);
    if (placement)
        return rewrite_place(rewriter, placement->lvalue);
    if (!is_in_main_memory(rewriter, lvalue))
        return NULL;
    struct cached at = use_cache(rewriter, lvalue);
    if (type_is_scalar(lvalue->type))
        return PRIMITIVE(lvalue->type, "weft_load", at.cache, at.slots, at.null, at.address,
                         at.file, at.line, at.array);
    struct expr *copy = record_copy(rewriter, lvalue->type);
    EMIT(rewriter->before, "WEFT_CACHE_SITE", at.file, at.line, at.array);
    EMIT(rewriter->before, "weft_cache_read", at.cache, expr_address(copy), at.address, at.bytes);
    return copy;
}

static void write_cached(struct rewriter *rewriter, struct stmt *stmt, struct expr *target)
{
    struct cached at = use_cache(rewriter, target);
    stmt->kind = STMT_EVALUATE;
    if (type_is_scalar(target->type)) {
        stmt->value = PRIMITIVE(type_void(), "weft_store", at.slots, at.null, at.address,
                                stmt->value, at.file, at.line, at.array);
        return;
    }
    EMIT(rewriter->before, "WEFT_CACHE_SITE", at.file, at.line, at.array);
    stmt->value =
        PRIMITIVE(type_void(), "weft_cache_write", expr_address(stmt->value), at.address, at.bytes);
}

/* A scalar's marks are set by a plain store, which can go into vectors. */
static void mark(struct stmt *block, struct expr *marks, const struct type *written)
{
    if (!type_is_scalar(written)) {
        EMIT(block, "weft_mark", marks, int_constant(written->size));
        return;
    }
    struct type *type = type_integer((int)written->size, false);
    block_append(block, stmt_assign(block->loc, expr_deref(expr_cast(type_pointer(type), marks)),
                                    expr_int(type, 0x0101010101010101)));
}

static void rewrite_own(struct rewriter *rewriter, struct stmt *stmt)
{
    struct expr *target = stmt->target;
    rewriter->stmt = stmt;
    rewriter->before = stmt_block(stmt->loc);
    stmt->target = NULL;
    stmt_map_own_reads(stmt, rewrite_read, rewriter);
    const struct placement *placement = target ? placement_of(rewriter, target) : NULL;
    if (placement) {
        if (placement->marks)
            mark(rewriter->before, rewrite_value(rewriter, placement->marks), target->type);
        stmt->target = rewrite_place(rewriter, placement->lvalue);
    } else if (target && is_in_main_memory(rewriter, target)) {
        write_cached(rewriter, stmt, target);
    } else if (target) {
        stmt->target = rewrite_place(rewriter, target);
    }
    if (rewriter->before->children->len > 0) {
        block_append(rewriter->before, stmt_detach(stmt));
        *stmt = *rewriter->before;
    }
}

static bool is_stream_loop(const struct stmt *loop)
{
    return loop->kind == STMT_WHILE && loop->value->kind == EXPR_PRIMITIVE;
}

static double trips_of_stream(const struct stager *stager, const struct stmt *tile_loop)
{
    FOR_EACH(struct tiling, tiling, stager->tilings)
        if (tiling->tile.loop->body == tile_loop->body)
            return tiling->tile.trips;
    return 1;
}

static void rewrite_tree(struct rewriter rewriter, struct stmt *tree)
{
    struct stager *stager = rewriter.stager;
    GSList inner = { g_hash_table_lookup(stager->placements, tree), rewriter.placements };
    if (inner.data)
        rewriter.placements = &inner;
    rewriter.is_fallback |= g_hash_table_contains(stager->fallbacks, tree);
    if (rewriter.is_fallback)
        rewriter.runs = 0;
    else if (stmt_is_loop(tree) && !is_stream_loop(tree))
        rewriter.runs *= inner.data ? trips_of_stream(stager, tree) : stager_trips(stager, tree);
    struct rewriter inside = rewriter;
    /* A stream's own test of whether a tile is staged is no guess. */
    if (tree->kind == STMT_IF && tree->value->kind != EXPR_PRIMITIVE)
        inside.runs /= 2;
    FOR_EACH_STMT(child, tree)
        rewrite_tree(inside, child);
    rewrite_own(&rewriter, tree);
}

/* Ordered sections are numbered, and counters are named by their addresses. */
static bool rewrite_order(struct stmt *stmt, void *data)
{
    int *sections = data;
    if (stmt->kind == STMT_ORDERED) {
        struct stmt *ordered = stmt_detach(stmt);
        struct expr *section = int_constant((*sections)++);
        EMIT(stmt, "weft_enter", section, int_constant(ordered->any_order));
        block_append(stmt, ordered->body);
        EMIT(stmt, "weft_leave", section);
    } else if (stmt->kind == STMT_EVALUATE && stmt_synchronizes(stmt)) {
        struct expr **arguments = stmt->value->operands;
        stmt->value = PRIMITIVE(type_void(), stmt->value->text,
                                main_address(arguments[0], poly_constant(0)), arguments[1]);
    }
    return false;
}

void stager_rewrite_accesses(struct stager *stager)
{
    int sections = 0;
    rewrite_tree((struct rewriter){ .stager = stager, .runs = 1 }, stager->staging->body);
    stmt_any(stager->staging->body, rewrite_order, &sections);
}
