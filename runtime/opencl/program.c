/* Program objects: from source, from binaries and from the built-in kernels. */
#include "runtime/opencl/program.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void program_unload(cl_program program)
{
    for (size_t i = 0; i < program->executable_count; i++)
        for (unsigned module = 0; module < fabric->modules; module++)
            if (program->executables[i].loads[module].data)
                fabric->deallocate(&program->executables[i].loads[module]);
    free(program->executables);
    program->executables = NULL;
    program->executable_count = 0;
    if (program->library)
        dlclose(program->library);
    program->library = NULL;
}

void program_drop_blobs(cl_program program)
{
    while (program->blob_count)
        free(program->blobs[--program->blob_count].bytes);
    program->type = CL_PROGRAM_BINARY_TYPE_NONE;
}

static void destroy_program(void *object)
{
    cl_program program = object;
    program_unload(program);
    program_drop_blobs(program);
    free(program->blobs);
    free(program->source);
    free(program->options);
    free(program->log);
    free(program->built_in_names);
}

cl_program program_new(cl_context context)
{
    cl_program program = object_new(OBJECT_PROGRAM, sizeof *program, context, destroy_program);
    if (program)
        program->status = CL_BUILD_NONE;
    return program;
}

cl_int program_add_blob(cl_program program, const void *bytes, size_t size_bytes)
{
    struct blob *blobs = realloc(program->blobs, (program->blob_count + 1) * sizeof *blobs);
    program->blobs = blobs ? blobs : program->blobs;
    char *copy = blobs ? malloc(size_bytes + 1) : NULL;
    if (!copy)
        return CL_OUT_OF_HOST_MEMORY;
    blobs[program->blob_count++] = (struct blob){ memcpy(copy, bytes, size_bytes), size_bytes };
    return CL_SUCCESS;
}

const struct fabric_memory *executable_load(struct executable *executable, unsigned module)
{
    struct fabric_memory *load = &executable->loads[module];
    if (!load->data) {
        enum rch_opcode opcode = fabric->configure(executable->image, module, load);
        if (!opcode)
            return NULL;
        executable->load_opcode = opcode;
    }
    return load;
}

bool program_add_executable(cl_program program, const struct kernel_image *image)
{
    static uint64_t serial;
    struct executable *all =
        realloc(program->executables, (program->executable_count + 1) * sizeof *all);
    if (!all)
        return false;
    program->executables = all;
    struct executable *executable = &all[program->executable_count++];
    *executable = (struct executable){ .image = image, .serial = ++serial };
    return image && image->version == IMAGE_VERSION && executable_load(executable, 0);
}

bool program_is_built(cl_program program)
{
    return program->executable_count > 0;
}

static bool lists(const char *names, const char *name, size_t length)
{
    for (const char *at = names; *(at += strspn(at, "; ")); at += strcspn(at, "; "))
        if (strcspn(at, "; ") == length && strncmp(at, name, length) == 0)
            return true;
    return false;
}

static bool offers(cl_program program, const struct kernel_code *code)
{
    return !code->is_block && (!program->built_in_names ||
                               lists(program->built_in_names, code->name, strlen(code->name)));
}

bool program_visit_kernels(cl_program program,
                           bool (*visit)(struct executable *, const struct kernel_code *, void *),
                           void *data)
{
    for (size_t i = 0; i < program->executable_count; i++)
        for (const struct kernel_code *code = program->executables[i].image->kernels; code->name;
             code++)
            if (offers(program, code) && visit(&program->executables[i], code, data))
                return true;
    return false;
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **strings,
                                     const size_t *lengths, cl_int *error_to)
{
    LOCKED;
    if (!object_is(context, OBJECT_CONTEXT) || !count || !strings)
        return made(NULL,
                    object_is(context, OBJECT_CONTEXT) ? CL_INVALID_VALUE : CL_INVALID_CONTEXT,
                    error_to);
    cl_program program = program_new(context);
    size_t length;
    FILE *source = program ? open_memstream(&program->source, &length) : NULL;
    cl_int error = source ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
    for (cl_uint i = 0; !error && i < count; i++) {
        if (strings[i])
            fwrite(strings[i], 1,
                   strnlen(strings[i], lengths && lengths[i] ? lengths[i] : PTRDIFF_MAX), source);
        else
            error = CL_INVALID_VALUE;
    }
    if (source && fclose(source) != 0)
        error = CL_OUT_OF_HOST_MEMORY;
    return made(program, error, error_to);
}

static cl_int check_creation(cl_context context, cl_uint count, const cl_device_id *devices)
{
    return !object_is(context, OBJECT_CONTEXT) ? CL_INVALID_CONTEXT
           : count                             ? device_check_list(count, devices)
                                               : CL_INVALID_VALUE;
}

static cl_int add_built_ins(cl_program program, const char *names)
{
    char *known = builtin_names();
    cl_int error =
        known && (program->built_in_names = strdup(names)) ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
    for (const char *at = names; !error && *(at += strspn(at, "; ")); at += strcspn(at, "; "))
        error = lists(known, at, strcspn(at, "; ")) ? CL_SUCCESS : CL_INVALID_VALUE;
    free(known);
    const struct kernel_image *const *images;
    for (size_t i = 0, count = builtin_images(&images); !error && i < count; i++) {
        const struct kernel_code *code = images[i]->kernels;
        while (code->name && !offers(program, code))
            code++;
        if (code->name && !program_add_executable(program, images[i]))
            error = CL_INVALID_VALUE;
    }
    program->status = CL_BUILD_SUCCESS;
    return error || program_is_built(program) ? error : CL_INVALID_VALUE;
}

cl_program clCreateProgramWithBuiltInKernels(cl_context context, cl_uint count,
                                             const cl_device_id *devices, const char *names,
                                             cl_int *error_to)
{
    LOCKED;
    cl_int error = check_creation(context, count, devices);
    if (error || !names)
        return made(NULL, error ? error : CL_INVALID_VALUE, error_to);
    cl_program program = program_new(context);
    return made(program, program ? add_built_ins(program, names) : CL_OUT_OF_HOST_MEMORY, error_to);
}

cl_program clCreateProgramWithBinary(cl_context context, cl_uint count, const cl_device_id *devices,
                                     const size_t *lengths, const unsigned char **binaries,
                                     cl_int *statuses, cl_int *error_to)
{
    LOCKED;
    cl_int error = check_creation(context, count, devices);
    cl_program program = error ? NULL : program_new(context);
    if (program)
        error = lengths && binaries && *lengths && *binaries
                    ? binary_read(program, *binaries, *lengths)
                    : CL_INVALID_VALUE;
    for (cl_uint i = 0; program && statuses && i < count; i++)
        statuses[i] = error;
    return made(program, error, error_to);
}

struct listing {
    FILE *names;
    size_t count;
};

static bool list_kernel(struct executable *executable, const struct kernel_code *code, void *data)
{
    (void)executable;
    struct listing *listing = data;
    fprintf(listing->names, "%s%s", listing->count++ ? ";" : "", code->name);
    return false;
}

static cl_int answer_kernels(cl_program program, struct query query, bool wants_names)
{
    if (!program_is_built(program))
        return CL_INVALID_PROGRAM_EXECUTABLE;
    char *names = NULL;
    size_t length;
    struct listing listing = { open_memstream(&names, &length), 0 };
    if (!listing.names)
        return CL_OUT_OF_HOST_MEMORY;
    program_visit_kernels(program, list_kernel, &listing);
    fclose(listing.names);
    cl_int error = wants_names ? answer_text(query, names) : ANSWER(size_t, listing.count);
    free(names);
    return error;
}

cl_int clGetProgramInfo(cl_program program, cl_program_info name, size_t room, void *value,
                        size_t *size_to)
{
    LOCKED;
    struct query query = { room, value, size_to };
    if (!object_is(program, OBJECT_PROGRAM))
        return CL_INVALID_PROGRAM;
    switch (name) {
    case CL_PROGRAM_REFERENCE_COUNT:
        return ANSWER(cl_uint, program->object.references);
    case CL_PROGRAM_CONTEXT:
        return ANSWER(cl_context, program->object.context);
    case CL_PROGRAM_NUM_DEVICES:
        return ANSWER(cl_uint, 1);
    case CL_PROGRAM_DEVICES:
        return ANSWER(cl_device_id, &the_device);
    case CL_PROGRAM_SOURCE:
        return answer_text(query, program->source);
    case CL_PROGRAM_IL:
        return answer(query, NULL, 0);
    case CL_PROGRAM_BINARY_SIZES:
        return ANSWER(size_t, binary_write(program, NULL));
    case CL_PROGRAM_BINARIES: {
        unsigned char *to = value && room >= sizeof to ? *(unsigned char **)value : NULL;
        binary_write(program, to);
        return ANSWER(unsigned char *, to);
    }
    case CL_PROGRAM_NUM_KERNELS:
    case CL_PROGRAM_KERNEL_NAMES:
        return answer_kernels(program, query, name == CL_PROGRAM_KERNEL_NAMES);
    case CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT:
    case CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT:
        return ANSWER(cl_bool, CL_FALSE);
    default:
        return CL_INVALID_VALUE;
    }
}

static bool note_largest_tables(struct executable *executable, const struct kernel_code *code,
                                void *data)
{
    (void)executable;
    size_t *largest = data;
    *largest = code->table_bytes > *largest ? code->table_bytes : *largest;
    return false;
}

cl_int clGetProgramBuildInfo(cl_program program, cl_device_id device, cl_program_build_info name,
                             size_t room, void *value, size_t *size_to)
{
    LOCKED;
    struct query query = { room, value, size_to };
    if (!object_is(program, OBJECT_PROGRAM) || device != &the_device)
        return object_is(program, OBJECT_PROGRAM) ? CL_INVALID_DEVICE : CL_INVALID_PROGRAM;
    size_t variable_bytes = 0;
    switch (name) {
    case CL_PROGRAM_BUILD_STATUS:
        return ANSWER(cl_build_status, program->status);
    case CL_PROGRAM_BUILD_OPTIONS:
        return answer_text(query, program->options);
    case CL_PROGRAM_BUILD_LOG:
        return answer_text(query, program->log);
    case CL_PROGRAM_BINARY_TYPE:
        return ANSWER(cl_program_binary_type, program->type);
    case CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE:
        program_visit_kernels(program, note_largest_tables, &variable_bytes);
        return ANSWER(size_t, variable_bytes);
    default:
        return CL_INVALID_VALUE;
    }
}
