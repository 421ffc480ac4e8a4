web_dir = support_dir / 'web'

install_data(
  'index.html', 'icon.svg', 'style.css',
  'api.js', 'app.js', 'compare.js', 'dom.js', 'farm.js', 'format.js', 'job.js', 'jobs.js',
  'profile.js', 'source.js', 'submit.js', 'tasks.js', 'timeline.js', 'trace.js',
  install_dir: web_dir,
)

# From Debian's libjs-d3.
install_symlink('d3.js', pointing_to: '/usr/share/javascript/d3/d3.min.js', install_dir: web_dir)
