install_data('weft_vector.h', install_dir: support_dir / 'include')
