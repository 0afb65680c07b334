import numpy as np
import pytest

from wsnmerge.data.globe import to_metres
from wsnmerge.data.site.links import read_links
from wsnmerge.data.site.positions import read_positions
from wsnmerge.errors import InputError

OLD_COOJA = "<mote><interface_config>P<x>{}</x><y>{}</y></interface_config><i><id>{}</id></i></mote>"
NEW_COOJA = '<mote><interface_config>P<pos x="{}" y="{}"/></interface_config><i><id>{}</id></i></mote>'


@pytest.mark.parametrize(
    "text",
    [
        "node,x,y\n1,0,5\n2,12.5,-3\n",
        "# nodes.csv\nnode,x,y\n1,0,5\n2,12.5,-3\n",
        "1 0 5\n2 12.5 -3\n",
        "0,5\n12.5,-3\n",
        "Y [m];Z;Mote ID;X [m]\n5;1;1;0\n-3;1;2;12,5\n",
        "id,x_cm,y_cm\n1,0,500\n2,1250,-300\n1,0,500\n",
        "name,x,y\n1,0 km,0.005 km\n2,0.0125 km,-0.003 km\n",
    ],
)
def test_positions_in_the_plane(text, write):
    positions = read_positions(write(text))

    assert positions.names == ("1", "2")
    assert np.allclose(positions.metres, [[0, 5], [12.5, -3]])


@pytest.mark.parametrize("mote", [OLD_COOJA, NEW_COOJA])
def test_cooja_motes_keep_their_ids(mote, write):
    motes = mote.format(1.5, -2, 7) + mote.format(3, 4, 2)
    text = f"<simconf><simulation>{motes}</simulation><plugin><mote>0</mote></plugin></simconf>"

    positions = read_positions(write(text, "sim.csc"))

    assert (positions.names, positions.metres.tolist()) == (("7", "2"), [[1.5, -2], [3, 4]])


@pytest.mark.parametrize(
    "rows",
    [
        "a,-60,10\nb,-60,10.02\nc,-59.99,10\n",
        "a,-60,179.99\nb,-60,-179.99\nc,-59.99,179.99\n",
        "a,60 S,10.02 W\nb,60 S,10 W\nc,59.99 S,10.02 W\n",
        "a,60°0'0\"S,10°E\nb,60°S,10°1'12\"E\nc,59°59'24\"S,10°E\n",
    ],
)
def test_degrees_become_metres(rows, write):
    positions = read_positions(write("name,lat,lon\n" + rows))

    # A hundredth of a degree is 1,112 m of a meridian, and half of that along the 60th parallel.
    assert np.allclose(positions.metres[1:] - positions.metres[0], [[1112, 0], [0, 1112]], atol=0.5)
    assert to_metres(np.array([positions.centre]), positions.centre)[0] == pytest.approx((0, 0))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("node,x,y\na,1,2\nb,far,3\n", "line 3: .* no coordinate"),
        ("node,x,y\na,1,2\nA,2,3\n", "line 3: .* another position in line 2"),
        ("node,u,v\na,1,2\n", "`columns`"),
        ("node,lat,lon\na,150,-33\n", "swapped"),
    ],
)
def test_bad_positions_are_refused(text, message, write):
    with pytest.raises(InputError, match=message):
        read_positions(write(text))


def ratios(path):
    return {(sender, receiver): ratio for sender, receiver, ratio in read_links(path).rows.to_numpy()}


@pytest.mark.parametrize(
    "text",
    [
        "from,to,pdr\na,b,0.5\nb,a,1\nA,b,0.7\n",
        "a b 0.6\nb a 1\n",
        "PRR (%);Receiver;Sender\n60;b;a\n100;a;b\n",
        "src,dst,ratio\na,b,60%\nb,a,100%\na,a,100%\n",
    ],
)
def test_links_have_a_ratio_for_each_direction(text, write):
    assert ratios(write(text)) == pytest.approx({("a", "b"): 0.6, ("b", "a"): 1.0})


def test_in_k7_an_unheard_burst_counts_as_zero(write):
    rows = [(1, 11, 1.0), (2, 11, 0.8), (1, 12, 0.5)]
    text = '{"node_count": 3, "channels": [11, 12]}\ndatetime,src,dst,channel,mean_rssi,pdr,tx_count\n'
    text += "".join(f"2020-01-01T00:00:00.0,0,{to},{channel},-70,{pdr},100\n" for to, channel, pdr in rows)

    assert ratios(write(text, "trace.k7")) == pytest.approx({("0", "1"): 0.75, ("0", "2"): 0.4})


def test_a_ratio_above_one_is_refused(write):
    with pytest.raises(InputError, match="line 3: '60' is no delivery ratio"):
        read_links(write("from,to,pdr\na,b,1\nb,a,60\n"))


@pytest.mark.shared
def test_real_positions(shared):
    stations = read_positions(shared / "data/weatherAUS/locationsAUS.csv")
    sydney, melbourne = (stations.metres[stations.names.index(name)] for name in ("Sydney", "Melbourne"))

    assert np.hypot(*(sydney - melbourne)) == pytest.approx(713e3, rel=0.01)
    assert len(read_positions(shared / "files/positions/cooja_31_hops.csc").names) == 32
    assert read_positions(shared / "files/positions/iotlab_grenoble.csv").metres[0].tolist() == [4.25, 27.67]


def test_the_site_of_all_nodes_is_not_their_name(write):
    assert read_positions(write("Site,Device,x,y\nFarm,a,0,0\nFarm,b,5,0\n")).names == ("a", "b")


def test_degrees_under_x_and_y_are_pointed_out(write):
    assert "degrees" in read_positions(write("X,Y,id\n8.4001,49.0001,1\n8.4002,49.0003,2\n")).notes[0]


def test_a_node_without_a_fix_is_refused(write):
    with pytest.raises(InputError, match=r"'b'.*GPS fix"):
        read_positions(write("node,lat,lon\na,49.1,8.4\nb,0,0\n"))


SITES = {"a": (46.2005, 7.305), "b": (46.203, 7.3015), "c": (46.2019, 7.3026)}


def listed(form, before="", between="", after=""):
    return (
        before
        + between.join(form % {"n": n, "lat": lat, "lon": lon} for n, (lat, lon) in SITES.items())
        + after
    )


FEATURE = (
    '{"properties": {"name": "%(n)s"}, "geometry": {"type": "Point", "coordinates": [%(lon)s, %(lat)s, 9]}}'
)
FENCE = (
    '{"properties": {"name": "fence"}, "geometry": {"type": "LineString", "coordinates": [[0, 1], [2, 3]]}}'
)
MAPS = {
    "GeoJSON": listed(FEATURE, '{"type": "FeatureCollection", "features": [' + FENCE + ",", ",", "]}"),
    "GeoJSON lines": listed(FEATURE + "\n"),
    "GPX": listed(
        '<wpt lat="%(lat)s" lon="%(lon)s"><name>%(n)s</name></wpt>', '<gpx xmlns="x">', "", "</gpx>"
    ),
    "KML": listed(
        "<Placemark><name>%(n)s</name><Point>"
        "<coordinates>\n %(lon)s, %(lat)s </coordinates></Point></Placemark>",
        "<kml>",
        after="</kml>",
    ),
    "JSON list": listed(
        '{"id": "%(n)s", "location": {"lat": %(lat)s, "lng": %(lon)s}}', "[", ",", ',{"id": "z"}]'
    ),
    "JSON by name": listed('"%(n)s": {"lat": %(lat)s, "lon": %(lon)s}', "{", ",", "}"),
    "JSON coordinates": listed('{"name": "%(n)s", "coordinates": [%(lon)s, %(lat)s]}', "[", ",", "]"),
    "WKT": listed("SRID=4326;POINT Z (%(lon)s %(lat)s 4),%(n)s\n", "geom,name\n", after="POINT EMPTY,z\n"),
    "a quoted pair": listed('%(n)s,"%(lat)s,%(lon)s"\n', "name,GPS\n", after="z,\n"),
    "a pair with letters": listed("%(n)s\t%(lat)s° N %(lon)s° E\n", "name\twhere\n"),
    "a pair, east first": listed("%(n)s;(%(lon)s %(lat)s)\n", "name;lon_lat\n"),
    "decimal commas": listed("%(n)s\t%(lat)s; %(lon)s\n", "name\tlat/lon\n").replace(".", ","),
}


@pytest.mark.parametrize("spelling", MAPS)
def test_every_kind_of_map_gives_the_same_places(spelling, write):
    expected = read_positions(write(listed("%(n)s,%(lat)s,%(lon)s\n", "node,lat,lon\n")))

    found = read_positions(write(MAPS[spelling], "map"))

    assert (found.names, found.centre) == (("a", "b", "c"), expected.centre)
    assert found.metres.tolist() == expected.metres.tolist()


@pytest.mark.parametrize(
    "text",
    [
        "name,accel_x,accel_y,gateway_lat,gateway_lon,gpsLat,gpsLon\na,1,2,50,8,47.5,9.1\nb,3,4,50,8,47.7,9.1\n",
        "name,x,y,lat,lon\na,tilt,tilt,47.5,9.1\nb,tilt,tilt,47.7,9.1\n",
        "id seit geoLaenge geoBreite name\n-- ---- --------- --------- ----\n"
        "01 20100101    9.1000   47.5000 Am See\n02 20120101    9.1000   47.7000 Oberhof\n",
    ],
)
def test_only_coordinates_give_positions(text, write):
    assert read_positions(write(text)).centre == pytest.approx((47.6, 9.1))


@pytest.mark.parametrize(
    "text",
    ["name,accel_x,accel_y\na,1,2\nb,3,4\n", "name;range\na;10 20\nb;15 30\n", "1 20100101\n2 20120101\n"],
)
def test_other_numbers_are_no_positions(text, write):
    with pytest.raises(InputError, match=r"Positions need|no coordinate"):
        read_positions(write(text))


def test_numbers_that_a_spreadsheet_saved_with_a_point_name_the_same_nodes(write):
    assert read_positions(write("node,x,y\n1.0,0,5\n2.0,12.5,-3\n")).names == ("1", "2")
    assert read_positions(write("node,x,y\n1.0,0,5\n1.1,12.5,-3\n")).names == ("1.0", "1.1")
    assert ratios(write("src,dst,pdr\n0.0,1.0,0.5\n")) == {("0", "1"): 0.5}


@pytest.mark.parametrize("title", ["Site report\n\n", "Exported: today\nBy: me\n", "Link,,Value\n", "```\n"])
def test_a_k7_trace_may_have_a_title_below_its_line_of_json(title, write):
    text = '{"node_count": 2}\n' + title + "src,dst,pdr\n0,1,0.5\n1,0,0.25\n"

    assert ratios(write(text, "trace.k7")) == {("0", "1"): 0.5, ("1", "0"): 0.25}


def test_the_error_of_a_coordinate_is_no_coordinate(write):
    text = "id,lat_error,lon_error,gps_lat_deg,gps_lon_deg\na,0.1,0.3,46.2,7.3\nb,0.2,0.5,46.201,7.3\n"
    assert np.allclose(read_positions(write(text)).metres, [[0, -55.6], [0, 55.6]], atol=0.1)


def test_surveyed_metres_stand_beside_rough_degrees(write):
    text = "id,x,y,lat,lon\na,0,0,46.2,7.3\nb,0,100,46.201,7.3\n"
    assert read_positions(write(text)).metres.tolist() == [[0, 0], [0, 100]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,X,Y,lat,lon\na,7.3,46.2,46.2,7.3\nb,7.3,46.21,46.21,7.3\n", "other distances"),
        ("id,X,Y,lat,lon\na,812632,5812457,46.2,7.3\nb,812632,5814066,46.21,7.3\n", "other distances"),
        ("id,lat_deg,lat_min,lon_deg,lon_min\na,46,12.1,7,18.3\nb,46,13.1,7,19.3\n", "at one place"),
        ("id,lat_ms,long_term\na,12,20\nb,13,21\n", "Positions need"),
    ],
)
def test_numbers_that_are_not_the_nodes_places_are_refused(text, cause, write):
    with pytest.raises(InputError, match=cause):
        read_positions(write(text))


@pytest.mark.parametrize(
    "text",
    [
        "id,lat,N/S,lon,E/W\na,33.4,S,70.6,W\nb,33.6,S,70.6,W\n",
        "lat,a,lon,b\n33.4,s,70.6,w\n33.6,s,70.6,w\n",
        "id,lat,lon,hemisphere\na,33.4,70.6,SW\nb,33.6,70.6,SW\n",
        "id,GPSLatitude,GPSLongitude,GPSLatitudeRef,GPSLongitudeRef\n"
        "a,-33.4,70.6,South,West\nb,-33.6,70.6,South,West\n",
        "id,Latitude (°S),Longitude (W)\na,33.4,70.6\nb,33.6,70.6\n",
        "id,lat_south,lonW\na,33°24',-70.6\nb,33°36',-70.6\n",
        "id,lat (degrees_north),lon (E/W),side\na,-33.4,-70.6,E\nb,-33.6,-70.6,W\n",
    ],
)
def test_a_hemisphere_may_stand_in_a_column_or_in_the_header(text, write):
    assert read_positions(write(text)).centre == pytest.approx((-33.5, -70.6))


def test_a_cell_names_its_hemisphere_before_the_header_does(write):
    assert read_positions(write("id,lat,lon (W)\na,0,1 E\nb,0,3 W\n")).centre == pytest.approx((0, -1))
    signed = read_positions(write("id,lat,longitude (W negative)\na,0,1\nb,0,3\n"))
    assert signed.centre == pytest.approx((0, 2))


@pytest.mark.parametrize(
    "text", ["id,lat,NS,lon,EW\na,3,N,1,E\nb,-3,N,1,E\n", "id,lat,lon (W)\na,3,1\nb,3,-1\n"]
)
def test_a_sign_against_the_hemisphere_is_refused(text, write):
    with pytest.raises(InputError, match=r"line 3.*a sign or a hemisphere"):
        read_positions(write(text))


def test_a_name_is_no_hemisphere_and_an_unknown_letter_is_refused(write):
    text = "name,lat,NS,lon,EW\nS,3,N,1,W\nE,3,N,1.5,{}\n"

    assert read_positions(write(text.format("W"))).centre == pytest.approx((3, -1.25), abs=1e-3)
    with pytest.raises(InputError, match=r"line 3.*'O' is no hemisphere"):
        read_positions(write(text.format("O")))


@pytest.mark.parametrize(
    "text",
    [
        "id,wall,lat,NS,lon,EW\na,S,47,N,8,E\nb,W,47.2,N,8,E\n",
        "id,NS,lat,EW,lon,wind\na,N,47,E,8,SW\nb,N,47.2,E,8,NNE\n",
        "id,Station's latitude,Station's longitude\na,47,8\nb,47.2,8\n",
        "id,w_lat,w_lon\na,47,8\nb,47.2,8\n",
    ],
)
def test_letters_that_only_stand_near_the_degrees_are_no_hemisphere(text, write):
    assert read_positions(write(text)).centre == pytest.approx((47.1, 8))


def test_two_hemispheres_for_one_angle_are_refused(write):
    with pytest.raises(InputError, match=r"line 3.*sure coordinate"):
        read_positions(write("id,lat,lon,EW,hemisphere\na,3,1,E,NE\nb,3,2,E,NW\n"))


@pytest.mark.parametrize("cell", ["about 0.9", "failed"])
def test_a_first_link_without_a_ratio_is_no_header(cell, write):
    with pytest.raises(InputError, match=f"line 2.*{cell}"):
        read_links(write(f"src,dst,pdr\na,b,{cell}\na,c,0.5\nb,a,0.25\nc,b,0.75\nc,a,0.5\n"))
