# Three tags with every value marked would be too many states, so each search stresses one side.
direct_model = files('direct.pml')
relay_model = files('relay.pml')
halo_model = files('halo.pml')
model_searches = {
  'three tags': ['holds', direct_model, '-DTAGS=3'],
  'marked values': ['holds', direct_model, '-DTAGS=1', '-DWORDS=2', '-DMARKING_TAGS=1'],
  'two tags and marked values': ['holds', direct_model, '-DTAGS=2', '-DMARKING_TAGS=1'],
  'wrong without the acknowledgement': ['fails', direct_model, '-DTAGS=3', '-DACKNOWLEDGE=0'],
  'the relay, with a polled outbox': ['holds', relay_model],
  'the relay, with a flagged outbox': ['holds', relay_model, '-DFLAGGED=1'],
  'the relay, wrong without the fence': ['fails', relay_model, '-DFLAGGED=1', '-DFENCES=0'],
  'the relay, wrong if its send may lag': ['fails', relay_model, '-DFLAGGED=1', '-DAWAITS_SEND=0'],
  'the relay, wrong if it receives early': ['fails', relay_model, '-DRECEIVES_EARLY=1'],
  'halo': ['holds', halo_model],
  'halo with gives left out': ['holds', halo_model, '-DLEAVES_OUT=1'],
  'halo wrong without sweeps': ['fails', halo_model, '-DSWEEPS=0'],
  'halo wrong if gives never have to land': ['fails', halo_model, '-DLANDS=0'],
  'halo stuck without the wait for headers': ['hangs', halo_model, '-DAWAITS=0'],
}
foreach name, search : model_searches
  test(name, find_program('check'), args: search, suite: 'model', timeout: 300)
endforeach
